//! Reads the blocks that stand for values which no single expression gives.
//!
//! A block declares one variable, changes it, and ends in it. It either assigns some items of a
//! repeated list, or rotates a deque.

use super::{Integer, Literal, Reader, tail};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Pat, Result, Stmt};

fn unreadable(part: &impl Spanned) -> Error {
    let message = "saved cases are read, not compiled: a block may only assign items of \
                   `[x; n]`, or call `rotate_left` on a `VecDeque::from([..])`";
    Error::new(part.span(), message)
}

fn is_variable(expression: &Expr, name: &Ident) -> bool {
    matches!(expression, Expr::Path(path) if path.path.is_ident(name))
}

impl Reader {
    pub(super) fn block(&mut self, block: &Block) -> Result<Literal> {
        let [Stmt::Local(local), changes @ .., Stmt::Expr(result, None)] = &block.stmts[..] else {
            return Err(unreadable(block));
        };
        let (Pat::Ident(variable), Some(first)) = (&local.pat, &local.init) else {
            return Err(unreadable(local));
        };
        if !is_variable(result, &variable.ident) {
            return Err(unreadable(result));
        }
        let first = self.literal(&first.expr)?;
        changes.iter().try_fold(first, |value, change| self.change(value, &variable.ident, change))
    }

    fn change(&mut self, value: Literal, name: &Ident, change: &Stmt) -> Result<Literal> {
        match (value, change) {
            (Literal::Repeat(mut list), Stmt::Expr(Expr::Assign(assignment), _)) => {
                let Expr::Index(place) = &*assignment.left else { return Err(unreadable(change)) };
                if !is_variable(&place.expr, name) {
                    return Err(unreadable(change));
                }
                let index = self.index(&place.index, list.len)?;
                list.others.insert(index, self.literal(&assignment.right)?);
                Ok(Literal::Repeat(list))
            }
            (Literal::Call(function, arguments), Stmt::Expr(Expr::MethodCall(call), _))
                if tail(&function) == ("VecDeque", "from")
                    && arguments.len() == 1
                    && is_variable(&call.receiver, name)
                    && call.method == "rotate_left"
                    && call.args.len() == 1 =>
            {
                let mut items =
                    arguments[0].items().ok_or_else(|| unreadable(change))?.into_owned();
                let wrapped = self.index(&call.args[0], items.len())?;
                items.rotate_left(wrapped);
                Ok(Literal::Deque { items, wrapped })
            }
            _ => Err(unreadable(change)),
        }
    }

    fn index(&mut self, expression: &Expr, len: usize) -> Result<usize> {
        let index = self.literal(expression)?.integer().and_then(Integer::to::<usize>);
        index
            .filter(|index| *index < len)
            .ok_or_else(|| Error::new(expression.span(), format!("expected a number below {len}")))
    }
}
