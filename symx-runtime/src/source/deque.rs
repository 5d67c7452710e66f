//! `VecDeque`, with its front at every place in its buffer.
//!
//! The items are drawn front to back, and then how many of the last ones have wrapped round to the
//! start of the buffer. So minimizing can undo the wrap and keep the items.

use super::{Notes, Scope, Source, state};
use crate::hooks;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use std::collections::VecDeque;

/// A source of lists, taken as deques.
pub struct Deques<S>(pub S);

fn draw_wrapped(len: usize) -> usize {
    if len > 1 { hooks::choice(len) } else { 0 }
}

/// The steps are those of [`Literal::Deque`]'s text. Rotating a full deque moves only its front.
fn deque<T>(mut items: Vec<T>, wrapped: usize) -> VecDeque<T> {
    if wrapped == 0 {
        return items.into();
    }
    items.rotate_right(wrapped);
    let mut deque = VecDeque::from(items);
    deque.rotate_left(wrapped);
    deque
}

impl<T, S: Source<Value = Vec<T>>> Source for Deques<S> {
    type Value = VecDeque<T>;

    fn draw(&self, scope: &Scope) -> VecDeque<T> {
        let items = self.0.draw(scope);
        let wrapped = draw_wrapped(items.len());
        deque(items, wrapped)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let list = self.0.sketch(scope).into_array();
        let items = list.items().unwrap_or_default();
        match draw_wrapped(items.len()) {
            0 => list.passed_to("std::collections::VecDeque::from"),
            wrapped => Literal::Deque { items: items.into_owned(), wrapped },
        }
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<VecDeque<T>, Misfit> {
        let items = self.0.build(literal, scope)?;
        if items.len() > 1 {
            trail::note(|| Drawn::Choice(literal.wrapped()));
        }
        Ok(deque(items, literal.wrapped()))
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.0.explain(path, scope, notes);
        notes.states(&[state::FULL]);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope)
    }
}
