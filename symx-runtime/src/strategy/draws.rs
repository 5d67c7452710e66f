//! Writes down all that a strategy draws for one value as one tuple among the values of `any`.

use crate::body::take;
use crate::literal::{Literal, Misfit};
use crate::source::{Scope, Source};
use crate::stub::paused;
use crate::{hooks, script};
use std::cell::{Cell, RefCell};

/// Where a strategy's draws go to or come from.
#[derive(Clone, Copy)]
enum Mode {
    /// No value is being generated, so each draw is an `any` of its own.
    Alone,
    Unseen,
    /// To [`TUPLE`].
    Described,
    /// From [`TUPLE`], which is in reverse.
    Given,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Alone) };
    static TUPLE: RefCell<Vec<Literal>> = const { RefCell::new(Vec::new()) };
}

/// Ends a value, even if a panic cuts it short.
struct Generating;

impl Drop for Generating {
    fn drop(&mut self) {
        if let Mode::Described = MODE.replace(Mode::Alone) {
            paused(|| hooks::driver().input(None, &Literal::Tuple(TUPLE.take()).to_string()));
        }
    }
}

pub fn as_one_value<T>(generate: impl FnOnce() -> T) -> T {
    let given = if script::any_running() { script::next_literal() } else { None };
    let mode = match given {
        Some(Literal::Tuple(mut draws)) => {
            draws.reverse();
            TUPLE.set(draws);
            Mode::Given
        }
        Some(other) => script::stale(Misfit::expected("a tuple of a strategy's draws", &other).0),
        None if hooks::describing() != 0 => {
            TUPLE.take();
            Mode::Described
        }
        None => Mode::Unseen,
    };
    MODE.set(mode);
    let _generating = Generating;
    generate()
}

pub fn draw<T: 'static>(source: &impl Source<Value = T>) -> T {
    let scope = &Scope::top();
    let literal = match MODE.get() {
        Mode::Unseen => return source.draw(scope),
        Mode::Alone => return take(source),
        Mode::Described => {
            let literal = paused(|| source.sketch(scope));
            TUPLE.with_borrow_mut(|tuple| tuple.push(literal.clone()));
            literal
        }
        Mode::Given => TUPLE
            .with_borrow_mut(Vec::pop)
            .unwrap_or_else(|| script::stale("a strategy draws more than the case holds".into())),
    };
    let built = source.build(&literal, scope);
    built.unwrap_or_else(|Misfit(why)| script::stale(format!("a strategy's draw: {why}")))
}
