//! Recognizes a function that is an operator under another name, such as `fn kb(n) { n * 1000 }`.
//!
//! It overflows only when its true result does not fit, as the operator does. With two operations,
//! as in `(a + b) / 2`, the result may fit and the overflow be a bug.

use syn::{BinOp, Expr, ImplItemFn, Stmt};

pub fn is_one_operation(function: &str) -> bool {
    let function = syn::parse_str::<ImplItemFn>(function);
    function.is_ok_and(|it| matches!(&it.block.stmts[..], [Stmt::Expr(it, _)] if is_operation(it)))
}

/// An arithmetic operation, perhaps wrapped as in `Self(a + b)`.
fn is_operation(expression: &Expr) -> bool {
    use BinOp::{Add, AddAssign, Mul, MulAssign, Shl, Sub, SubAssign};
    match expression {
        Expr::Binary(it) => {
            matches!(
                it.op,
                Add(_) | Sub(_) | Mul(_) | Shl(_) | AddAssign(_) | SubAssign(_) | MulAssign(_)
            ) && is_operand(&it.left)
                && is_operand(&it.right)
        }
        Expr::Call(it) if it.args.len() == 1 && is_type(&it.func) => is_operation(&it.args[0]),
        Expr::Struct(it) if it.fields.len() == 1 => is_operation(&it.fields[0].expr),
        _ => false,
    }
}

fn is_type(callee: &Expr) -> bool {
    let Expr::Path(callee) = callee else { return false };
    callee
        .path
        .segments
        .last()
        .is_some_and(|it| it.ident.to_string().starts_with(char::is_uppercase))
}

fn is_operand(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(it) => is_operand(&it.base),
        Expr::Paren(it) => is_operand(&it.expr),
        Expr::Cast(it) => is_operand(&it.expr),
        Expr::MethodCall(it) => it.method == "into" && is_operand(&it.receiver),
        _ => false,
    }
}

#[test]
fn only_a_single_operation_on_plain_operands_counts() {
    let is_one = |body: &str| is_one_operation(&format!("pub const fn f() {{ {body} }}"));
    assert!(["n.into() * KB", "Self(n as u64 * 8)", "self.0 += n;"].into_iter().all(is_one));
    let others = ["(a + b) / 2", "a + b - 1", "a / b", "text.len() - 1", "get(a + 1)", "a[i] + 1"];
    assert!(!others.into_iter().any(is_one));
}
