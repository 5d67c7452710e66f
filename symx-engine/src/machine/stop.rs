//! Why the machine stopped.

use super::Intercept;
use crate::expr::Term;
use crate::ir::Addr;
use crate::outcome::FailureKind;
use std::rc::Rc;

/// Why a value has to be concrete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A length, an address or a jump target. These usually have few values.
    Exact,
    /// Code with no symbolic semantics reads it. Its other values wait until all else is done.
    Foreign,
}

/// Something that fails the test, if a concrete run confirms it.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FailureKind,
    pub message: String,
    /// The call stacks that allocated and freed the block, in a concrete run.
    pub allocated: Option<Rc<[Addr]>>,
    pub freed: Option<Rc<[Addr]>>,
}

/// Why the running state cannot simply go on.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The step budget given to `run` is spent.
    Paused,
    /// A block ended with no more frames than `run` was told to watch for.
    Watched,
    /// A block ended in a branch on a symbolic bit.
    Branch {
        cond: Term,
        then: Addr,
        otherwise: Addr,
    },
    /// The operation needs to know whether this bit is set.
    Decide(Term),
    /// The operation needs this term's value.
    Choose(Term, Need),
    /// The operation is about to use this symbolic address, which a merge may have made.
    Merged(Term),
    /// A modelled function was entered.
    Intercept(Intercept),
    /// The system call in `rax` is to be made, and the state continued at this address.
    Syscall(Addr),
    /// The test returned.
    Finished,
    /// Only the inputs for which this bit is set go on.
    Assume(Term),
    /// An assumption is false for every input of the state.
    Rejected,
    Fault(Box<Fault>),
    Unsupported(Box<str>),
}

impl Fault {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), allocated: None, freed: None }
    }
}

impl Stop {
    pub fn fault(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Fault(Box::new(Fault::new(kind, message)))
    }

    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported(what.into().into())
    }
}
