//! Finds the parameters that a bound names.

use super::Bounds;
use crate::syntax::{mentions, text, ungrouped};
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, ExprCall, ExprPath, Macro, PatIdent};

/// The names in an expression that could be variables from around it.
#[derive(Default)]
struct Names {
    used: Vec<Ident>,
    /// By a closure or a pattern, anywhere in the expression.
    bound: Vec<Ident>,
    /// What its macros are given, which only they can parse.
    opaque: TokenStream,
}

impl Visit<'_> for Names {
    fn visit_expr_path(&mut self, path: &ExprPath) {
        self.used.extend(path.path.get_ident().cloned());
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        // A function may have a parameter's name.
        if !matches!(*call.func, Expr::Path(_)) {
            self.visit_expr(&call.func);
        }
        call.args.iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        self.bound.push(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.opaque.extend(call.tokens.clone());
    }
}

impl Names {
    fn of_value(expression: &Expr) -> Self {
        let mut names = Self::default();
        names.visit_expr(expression);
        names.used.retain(|name| !names.bound.contains(name));
        names
    }

    fn of_function(function: &Expr) -> Self {
        match ungrouped(function) {
            Expr::Path(_) => Self::default(),
            _ => Self::of_value(function),
        }
    }

    fn has(&self, name: &Ident) -> bool {
        let is_opaque = || mentions(self.opaque.clone(), &|word| word == name);
        self.used.contains(name) || !self.bound.contains(name) && is_opaque()
    }
}

impl Bounds {
    fn names(&self) -> Vec<Names> {
        let listed = self.one_of.iter().flat_map(|list| &list.elems);
        let values = [&self.len, &self.max_len, &self.range].into_iter().flatten().chain(listed);
        let functions = self.filter.iter().chain(&self.with).map(Names::of_function);
        let inner = self.each.iter().flat_map(|(_, each)| each.names());
        values.map(Names::of_value).chain(functions).chain(inner).collect()
    }

    pub fn names_parameter(&self, name: &Ident) -> bool {
        self.names().iter().any(|names| names.has(name))
    }

    /// The first place at which a bound plainly names one of `parameters`.
    pub fn find_use(&self, parameters: &[&Ident]) -> Option<Ident> {
        let mut used = self.names().into_iter().flat_map(|names| names.used);
        used.find(|name| parameters.contains(&name))
    }

    /// Takes out the bounds that name one of `parameters`, and puts them into words. Gives whether
    /// what is left still describes the value.
    pub fn take_dependent(&mut self, parameters: &[&Ident], words: &mut Vec<String>) -> bool {
        let depends = |names: Names| parameters.iter().any(|name| names.has(name));
        let written = |code: &dyn ToTokens| text(&code, None);
        let is_open = |len: &Expr| matches!(ungrouped(len), Expr::Range(it) if it.end.is_none());
        let lengths = [self.len.clone(), self.max_len.clone()];
        if lengths.iter().flatten().any(|len| depends(Names::of_value(len))) {
            if self.max_len.is_none() && self.len.as_ref().is_some_and(is_open) {
                words.push(
                    "no longer than its least length or the default, whichever is more".into(),
                );
            }
            words.extend(self.len.take().map(|len| format!("its length is `{}`", written(&len))));
            words.extend(self.max_len.take().map(|it| format!("at most `{}` long", written(&it))));
            self.has_computed_len = true;
        }
        if let Some(range) = self.range.take_if(|range| depends(Names::of_value(range))) {
            words.push(format!("in `{}`", written(&range)));
        }
        if let Some(filter) = self.filter.take_if(|filter| depends(Names::of_function(filter))) {
            words.push(format!("satisfies `{}`", written(&filter)));
        }
        let listed = self.one_of.take_if(|it| it.elems.iter().map(Names::of_value).any(depends));
        words.extend(listed.iter().map(|list| format!("one of `{}`", written(list))));
        let function = self.with.take_if(|function| depends(Names::of_function(function)));
        if let Some(function) = &function {
            let bounds = "the default bounds and those beside it";
            words.push(format!("built by `{}`, from arguments within {bounds}", written(function)));
        }
        let mut inner = Vec::new();
        let is_whole =
            self.each.as_mut().is_none_or(|it| it.1.take_dependent(parameters, &mut inner));
        words.extend(inner.into_iter().map(|line| format!("each item: {line}")));
        is_whole && listed.is_none() && function.is_none()
    }
}
