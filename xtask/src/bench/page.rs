//! What a section reports, as Markdown.

use std::fmt::Write as _;

#[derive(Default)]
pub struct Page {
    pub body: String,
}

impl Page {
    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: &[[String; N]]) {
        self.body += &table(heading, rows);
        self.body.push('\n');
    }

    pub fn note(&mut self, text: &str) {
        let _ = writeln!(self.body, "{text}\n");
    }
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
