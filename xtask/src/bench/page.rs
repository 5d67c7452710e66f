//! What a section reports: Markdown, and how it did against its targets.

use std::fmt::Write as _;

#[derive(Default)]
pub struct Page {
    pub body: String,
    /// Rows for [`target_table`].
    pub targets: Vec<[String; 4]>,
}

impl Page {
    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: &[[String; N]]) {
        self.body += &table(heading, rows);
        self.body.push('\n');
    }

    pub fn note(&mut self, text: &str) {
        let _ = writeln!(self.body, "{text}\n");
    }

    /// `met` is `None` if it could not be measured.
    pub fn target(&mut self, measure: &str, target: &str, measured: &str, met: Option<bool>) {
        let result = met.map_or("not measured", |met| if met { "met" } else { "**missed**" });
        self.targets.push([measure, target, measured, result].map(String::from));
    }

    pub fn markdown(&self) -> String {
        let targets =
            if self.targets.is_empty() { String::new() } else { target_table(&self.targets) };
        format!("{}{targets}", self.body)
    }
}

pub fn target_table(rows: &[[String; 4]]) -> String {
    table(["Measure", "Target", "Measured", "Result"], rows)
}

fn table<const N: usize>(heading: [&str; N], rows: &[[String; N]]) -> String {
    let mut text = format!("| {} |\n|{}\n", heading.join(" | "), "---|".repeat(N));
    for row in rows {
        let cells = row.each_ref().map(|cell| cell.replace('|', "\\|").replace('\n', " "));
        let _ = writeln!(text, "| {} |", cells.join(" | "));
    }
    text
}

/// A time in seconds, to two or three digits.
pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.00995 => format!("{:.1} ms", seconds * 1e3),
        ..0.9995 => format!("{:.0} ms", seconds * 1e3),
        ..9.995 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.1} s"),
    }
}

pub fn ratio(ratio: f64) -> String {
    if ratio < 10.0 { format!("{ratio:.2}×") } else { format!("{ratio:.0}×") }
}
