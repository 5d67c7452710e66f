//! Small charts of time against size, side by side, as SVG.

use std::fmt::Write as _;

pub struct Series {
    pub name: &'static str,
    /// Bytes and seconds.
    pub points: Vec<(usize, f64)>,
}

const COLORS: [&str; 2] = ["#d55e00", "#0072b2"];
const COLUMNS: usize = 4;
/// The room for one chart, and the part of it within the axes.
const CELL: [usize; 2] = [200, 170];
const INNER: [f64; 2] = [130.0, 120.0];
/// The powers of ten of the seconds that are marked. The axis runs from the first to the last.
const MARKS: [(f64, &str); 3] = [(-2.0, "10 ms"), (0.0, "1 s"), (2.0, "100 s")];

/// The axis of time is logarithmic. The names must hold no markup.
pub fn times(charts: &[(&str, [Series; 2])]) -> String {
    let (width, height) = (COLUMNS * CELL[0], charts.len().div_ceil(COLUMNS) * CELL[1]);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         font-family='sans-serif' font-size='12' text-anchor='end'>\n\
         <rect width='{width}' height='{height}' fill='white'/>\n",
    );
    for (at, (title, curves)) in charts.iter().enumerate() {
        let (left, top) = (at % COLUMNS * CELL[0] + 50, at / COLUMNS * CELL[1] + 25);
        let _ =
            writeln!(svg, "<g transform='translate({left} {top})'>\n{}</g>", chart(title, curves));
    }
    svg + "</svg>\n"
}

fn chart(title: &str, curves: &[Series]) -> String {
    let ([right, bottom], [(low, _), _, (high, _)]) = (INNER, MARKS);
    let widest = curves.iter().flat_map(|curve| &curve.points).fold(1, |most, it| it.0.max(most));
    let y = |power: f64| bottom * (high - power.max(low)) / (high - low);
    let mut svg = String::new();
    let mut add = |element: String| _ = writeln!(svg, "{element}");
    add(format!("<text y='-8' text-anchor='start' font-weight='bold'>{title}</text>"));
    add(format!("<text x='{right}' y='{}'>{widest} bytes</text>", bottom + 15.0));
    for (at, label) in MARKS.map(|(power, label)| (y(power), label)) {
        add(format!("<path d='M0 {at}H{right}' stroke='#ddd'/>"));
        add(format!("<text x='-4' y='{}'>{label}</text>", at + 4.0));
    }
    for ((Series { name, points }, color), end) in curves.iter().zip(COLORS).zip([95, 130]) {
        let placed = points.iter().map(|&(bytes, seconds)| {
            format!("{:.0},{:.0}", right * bytes as f64 / widest as f64, y(seconds.log10()))
        });
        let placed = placed.collect::<Vec<_>>().join(" ");
        add(format!("<polyline points='{placed}' fill='none' stroke='{color}' stroke-width='2'/>"));
        add(format!("<text x='{end}' y='-8' fill='{color}'>{name}</text>"));
    }
    svg
}
