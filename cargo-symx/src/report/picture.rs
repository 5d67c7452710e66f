//! Draws an exploration's forks and merges as SVG, from left to right.

use maud::{Markup, html};
use symx_report::outcome::Step;
use symx_report::present::terminal::tame;
use symx_report::report::word;

/// More steps than this make a picture that nobody can read.
pub const MAX_STEPS: usize = 200;
const WIDTH: f64 = 1000.0;
const MARGIN: f64 = 12.0;

/// The steps that `index` follows. Only earlier ones count, so that there is no cycle.
fn parents(steps: &[Step], index: usize) -> impl Iterator<Item = usize> {
    steps[index].after.iter().copied().filter(move |&parent| parent < index)
}

/// Each step's column, and its row counted from the middle. A step is as near to its parents'
/// rows as its neighbours allow, which keeps lines from crossing.
fn lay_out(steps: &[Step]) -> Vec<(usize, f64)> {
    let mut places = vec![(0, 0.0); steps.len()];
    let mut columns: Vec<Vec<usize>> = Vec::new();
    for index in 0..steps.len() {
        let column = parents(steps, index).map(|parent| places[parent].0 + 1).max().unwrap_or(0);
        places[index].0 = column;
        columns.resize(columns.len().max(column + 1), Vec::new());
        columns[column].push(index);
    }
    for column in columns {
        let wish = |index| {
            let rows: Vec<f64> = parents(steps, index).map(|parent| places[parent].1).collect();
            rows.iter().sum::<f64>() / rows.len().max(1) as f64
        };
        let mut wishes: Vec<_> = column.into_iter().map(|index| (index, wish(index))).collect();
        wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (mut row, mut pushed) = (f64::NEG_INFINITY, 0.0);
        for &(index, wish) in &wishes {
            row = wish.max(row + 1.0);
            places[index].1 = row;
            pushed += row - wish;
        }
        for &(index, _) in &wishes {
            places[index].1 -= pushed / wishes.len() as f64;
        }
    }
    places
}

pub fn svg(steps: &[Step]) -> Markup {
    let steps = &steps[..steps.len().min(MAX_STEPS)];
    let places = lay_out(steps);
    let columns = places.iter().map(|place| place.0).max().unwrap_or(0).max(1) as f64;
    let top = places.iter().map(|place| place.1).fold(0.0, f64::min);
    let rows = places.iter().map(|place| place.1 - top).fold(1.0, f64::max);
    let (across, down) = ((WIDTH / columns).clamp(14.0, 70.0), (360.0 / rows).clamp(9.0, 26.0));
    let at = |index: usize| {
        (MARGIN + places[index].0 as f64 * across, MARGIN + (places[index].1 - top) * down)
    };

    let edge = |(from_x, from_y): (f64, f64), (x, y): (f64, f64)| {
        let (turn, bend) = (x - across, x - across / 2.0);
        format!(
            "M{from_x:.0} {from_y:.0}H{turn:.0}C{bend:.0} {from_y:.0} {bend:.0} {y:.0} {x:.0} {y:.0}"
        )
    };
    let (width, height) = (columns * across + 2.0 * MARGIN, rows * down + 2.0 * MARGIN);
    html! {
        svg width=(width.round()) height=(height.round()) role="img" aria-label="Forks and merges" {
            @for (index, step) in steps.iter().enumerate() {
                @for parent in parents(steps, index) {
                    path class=(word(&step.kind)) d=(edge(at(parent), at(index))) {}
                }
            }
            @for (index, step) in steps.iter().enumerate() {
                @let (x, y) = at(index);
                circle class=(word(&step.kind)) cx=(x.round()) cy=(y.round()) r="4" {
                    title {
                        (word(&step.kind))
                        @if let Some(location) = &step.location { " at " (tame(location)) }
                    }
                }
            }
        }
    }
}
