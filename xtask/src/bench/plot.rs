//! A line chart as SVG.

use std::fmt::Write as _;

pub struct Series {
    pub name: &'static str,
    /// Every `y` is above zero.
    pub points: Vec<(f64, f64)>,
}

const COLORS: [&str; 3] = ["#0072b2", "#d55e00", "#009e73"];
const LEFT: f64 = 80.0;
const RIGHT: f64 = 560.0;
const TOP: f64 = 20.0;
const BOTTOM: f64 = 300.0;

/// The vertical axis is logarithmic. The labels must hold no markup.
pub fn logarithmic(across: &str, up: &str, curves: &[Series]) -> String {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let widest = (points().fold(1.0, |most, point| point.0.max(most)) / 10.0).ceil() as i32 * 10;
    let low = points().fold(0.0, |least, point| point.1.log10().min(least)).floor() as i32;
    let high = points().fold(1.0, |most, point| point.1.log10().max(most)).ceil() as i32;
    let x = |value: f64| LEFT + value / f64::from(widest) * (RIGHT - LEFT);
    let y = |power: f64| BOTTOM - (power - f64::from(low)) / f64::from(high - low) * (BOTTOM - TOP);

    let mut svg = String::from(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 350' width='640' \
         font-family='sans-serif' font-size='13' text-anchor='middle'>\n\
         <rect width='640' height='350' fill='white'/>\n",
    );
    let mut add = |element: String| _ = writeln!(svg, "{element}");
    for power in low..=high {
        let (at, value) = (y(power.into()), 10f64.powi(power));
        add(format!("<path d='M{LEFT} {at:.0}H{RIGHT}' stroke='#ddd'/>"));
        add(format!("<text x='72' y='{:.0}' text-anchor='end'>{value}×</text>", at + 4.0));
    }
    for value in (0..=widest).step_by(10) {
        add(format!("<text x='{:.0}' y='318'>{value}</text>", x(value.into())));
    }
    add(format!("<text x='320' y='340'>{across}</text>"));
    add(format!("<text transform='translate(16 160) rotate(-90)'>{up}</text>"));
    for (curve, color) in curves.iter().zip(COLORS.iter().cycle()) {
        let placed = curve.points.iter().map(|&(a, b)| format!("{:.0},{:.0}", x(a), y(b.log10())));
        let placed = placed.collect::<Vec<_>>().join(" ");
        add(format!("<polyline points='{placed}' fill='none' stroke='{color}' stroke-width='2'/>"));
        if let Some(&(a, b)) = curve.points.last() {
            let (a, b, name) = (x(a), y(b.log10()) - 6.0, curve.name);
            add(format!("<text x='{a:.0}' y='{b:.0}' fill='{color}'>{name}</text>"));
        }
    }
    svg + "</svg>\n"
}
