//! What is known of a function at its calls, such as that it never returns.

use super::Blocks;
use super::targets::{Constants, Target};
use crate::image::{Image, Object};
use crate::ir::{Addr, Exit};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;

/// Shared libraries are not analysed. These are their functions that never return.
const LIBRARY_EXITS: [&str; 6] =
    ["abort", "exit", "_exit", "_Unwind_Resume", "__assert_fail", "__stack_chk_fail"];

/// How many blocks of a callee are read before it is assumed to return.
const REACH: usize = 48;

pub struct Callees {
    pub image: Rc<Image>,
    returns: RefCell<FxHashMap<Addr, bool>>,
    /// By entry, and by how many further calls were followed.
    #[cfg(feature = "qce")]
    pub estimates: RefCell<FxHashMap<(Addr, u32), super::qce::Entry>>,
}

impl Callees {
    /// What is `redirected` may return, whatever its own code does.
    pub fn new(image: Rc<Image>, redirected: &[Addr]) -> Self {
        let exits =
            LIBRARY_EXITS.iter().filter_map(|name| Some((image.system_function(name)?, false)));
        Self {
            returns: RefCell::new(
                exits.chain(redirected.iter().map(|&start| (start, true))).collect(),
            ),
            image,
            #[cfg(feature = "qce")]
            estimates: RefCell::default(),
        }
    }

    /// False only if the function at `entry` certainly never returns.
    pub fn may_return(&self, entry: Addr, blocks: Blocks<'_>) -> bool {
        if let Some(&known) = self.returns.borrow().get(&entry) {
            return known;
        }
        // This is also the answer for tail calls that lead back here.
        self.returns.borrow_mut().insert(entry, true);
        let returns = self.search(entry, blocks).is_none();
        self.returns.borrow_mut().insert(entry, returns);
        returns
    }

    /// `Some` if no way out was found. The callee's own calls are assumed to return, which keeps the
    /// search inside it: a function that only panics has no `ret` at all.
    fn search(&self, entry: Addr, blocks: Blocks<'_>) -> Option<()> {
        self.image.region(entry).filter(|region| region.object == Object::Main)?;
        let symbol = self.image.symbols().function_at(entry);
        // A stub that jumps to a shared library has no symbol.
        let bounds = entry..symbol.map_or(entry.offset(1), |symbol| symbol.end);
        let code = self.image.code(entry)?;
        if has_epilogue(code.get(..bounds.end.0.checked_sub(entry.0)? as usize)?) {
            return None;
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![entry]);
        while let Some(start) = pending.pop() {
            if !bounds.contains(&start) {
                (!self.may_return(start, blocks)).then_some(())?;
            } else if seen.insert(start) {
                (seen.len() <= REACH).then_some(())?;
                let block = blocks(start);
                match (&block.exit, Constants::default().run(&block, &self.image)) {
                    (Exit::Jump(_), Target::Known(target)) => pending.push(target),
                    (&Exit::Branch { then, otherwise, .. }, _) => pending.extend([then, otherwise]),
                    (Exit::Call(_), _) if block.end == bounds.end => {}
                    (Exit::Call(_) | Exit::Syscall, _) => pending.push(block.end),
                    (Exit::Trap(_), _) => {}
                    _ => return None,
                }
            }
        }
        Some(())
    }
}

/// Whether the bytes seem to hold a `ret`. It spares lifting most callees.
fn has_epilogue(code: &[u8]) -> bool {
    const RET: u8 = 0xc3;
    let is_epilogue = |bytes: &[u8]| {
        matches!(
            bytes,
            [.., 0x58..=0x5f, RET]
                | [.., 0x48, 0x83, 0xc4, _, RET]
                | [0x48, 0x81, 0xc4, _, _, _, _, RET]
        )
    };
    code.last() == Some(&RET) || code.windows(8).any(is_epilogue)
}
