//! The constructors of terms.

use super::{BinOp, Node, Term, Terms, TriOp, UnOp, Width};

impl Terms {
    pub fn un(&mut self, op: UnOp, a: Term) -> Term {
        match (op, self.node(a)) {
            (UnOp::Not, Node::Un(UnOp::Not, x)) => x,
            _ => self.intern(Node::Un(op, a), op.result_width(self.width(a))),
        }
    }

    pub fn bin(&mut self, op: BinOp, a: Term, b: Term) -> Term {
        let opposite = match op {
            BinOp::Ne => self.bin(BinOp::Eq, a, b),
            BinOp::Ule => self.bin(BinOp::Ult, b, a),
            BinOp::Sle => self.bin(BinOp::Slt, b, a),
            _ => return self.intern(Node::Bin(op, a, b), op.result_width(self.width(a))),
        };
        self.not(opposite)
    }

    pub fn tri(&mut self, op: TriOp, a: Term, b: Term, c: Term) -> Term {
        self.intern(Node::Tri(op, a, b, c), self.width(a))
    }

    pub fn extract(&mut self, a: Term, low: u32, w: Width) -> Term {
        if w == self.width(a) { a } else { self.intern(Node::Extract { of: a, low }, w) }
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        self.intern(
            Node::Concat(high, low),
            Width::new(self.width(high).bits() + self.width(low).bits()),
        )
    }

    pub fn zero_extend(&mut self, a: Term, w: Width) -> Term {
        if w == self.width(a) { a } else { self.intern(Node::ZeroExtend(a), w) }
    }

    pub fn sign_extend(&mut self, a: Term, w: Width) -> Term {
        if w == self.width(a) { a } else { self.intern(Node::SignExtend(a), w) }
    }

    pub fn resize(&mut self, a: Term, w: Width) -> Term {
        if w < self.width(a) { self.extract(a, 0, w) } else { self.zero_extend(a, w) }
    }

    pub fn ite(&mut self, c: Term, a: Term, b: Term) -> Term {
        match self.as_const(c) {
            Some(0) => b,
            Some(_) => a,
            None if a == b => a,
            None => self.intern(Node::Ite(c, a, b), self.width(a)),
        }
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.un(UnOp::Not, a)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.bin(BinOp::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.bin(BinOp::Or, a, b)
    }

    pub fn lookup(&mut self, values: &[u64], w: Width, index: Term) -> Term {
        let table = self.intern_table(values);
        self.intern(Node::Lookup { table, index }, w)
    }
}
