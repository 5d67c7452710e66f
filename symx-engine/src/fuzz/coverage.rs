//! Coverage feedback for a binary that was not built for it.
//!
//! Every block that has not run yet starts with a breakpoint, which is removed when it is hit, so
//! known code runs at full speed. A function is decoded when it is first entered. That sets
//! breakpoints on its blocks and its callees, and shows which constants each block uses.

use super::dictionary::{Dictionary, MAX_TOKEN};
use crate::image::{Entry, Function, Object, Region, Stack, Symbols, find_region, regions_of};
use crate::ir::Addr;
use crate::native::map_private;
use iced_x86::{Decoder, FlowControl, Instruction, Mnemonic, OpKind};
use rustc_hash::FxHashMap;
use rustix::mm::{MprotectFlags, mprotect};

const BREAKPOINT: u8 = 0xcc;
const MAX_HITS: usize = 1 << 14;
/// How many words of a constant are searched for function pointers, in case it is a vtable.
const VTABLE_WORDS: u64 = 12;
const MIN_TABLE_ROWS: usize = 8;

/// What the signal handler works on. It may call no function, as any might hold a breakpoint.
struct Traps {
    text: usize,
    len: usize,
    /// The address of a shadow of the code: the byte that a breakpoint replaced, or zero.
    originals: usize,
    hit_count: usize,
    hits: [usize; MAX_HITS],
}

static mut TRAPS: Traps =
    Traps { text: 0, len: 0, originals: 0, hit_count: 0, hits: [0; MAX_HITS] };

extern "C" fn on_trap(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    // SAFETY: the kernel gives a valid context, and `Coverage::start` made the code writable. A
    // race between the test's threads can only lose a hit.
    unsafe {
        let at = (*context).uc_mcontext.gregs[libc::REG_RIP as usize] as usize - 1;
        let inside = at >= TRAPS.text && at - TRAPS.text < TRAPS.len;
        let original =
            if inside { *((TRAPS.originals + (at - TRAPS.text)) as *const u8) } else { 0 };
        if original == 0 {
            // The test's own breakpoint. The server will find out what it does.
            libc::_exit(1);
        }
        *(at as *mut u8) = original;
        (*context).uc_mcontext.gregs[libc::REG_RIP as usize] = at as i64;
        let count = TRAPS.hit_count;
        if count < MAX_HITS {
            TRAPS.hits[count] = at;
            TRAPS.hit_count = count + 1;
        }
    }
}

/// What a run reached for the first time.
pub struct News {
    pub blocks: Vec<Addr>,
    pub entered_function: bool,
}

pub struct Coverage {
    symbols: Symbols,
    /// The test binary's mappings.
    regions: Vec<Region>,
    text: Region,
    originals: &'static mut [u8],
    /// The functions that have a breakpoint at their start, and have not been decoded.
    unopened: FxHashMap<Addr, Function>,
    /// The constants of each block that has some.
    hints: FxHashMap<Addr, Dictionary>,
}

impl Coverage {
    /// Sets the first breakpoint, unless the system forbids writing to code.
    pub fn start(entry: Entry) -> Option<Self> {
        let entry = Addr(entry as usize as u64);
        let symbols = Symbols::of_this_program().ok()?;
        let no_stack = Stack { top: Addr(0), limit: Addr(0) };
        let mut regions = regions_of(std::process::id() as i32, no_stack).ok()?;
        regions.retain(|region| region.object == Object::Main);
        let text = find_region(&regions, entry)?.clone();
        let (start, len) = (text.start.0 as usize, (text.end.0 - text.start.0) as usize);
        let originals = map_private(len)?;
        // SAFETY: this process's copy of the code is private, and the handler has the right type.
        unsafe {
            let access = MprotectFlags::READ | MprotectFlags::WRITE | MprotectFlags::EXEC;
            mprotect(start as _, len, access).ok()?;
            (TRAPS.text, TRAPS.len, TRAPS.originals) =
                (start, len, originals.as_mut_ptr() as usize);
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_trap as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
        }
        let (unopened, hints) = Default::default();
        let mut coverage = Self { symbols, regions, text, originals, unopened, hints };
        coverage.expect_call(entry);
        Some(coverage)
    }

    /// Forgets the breakpoints that the fuzzer itself ran into, in code it shares with the test.
    pub fn discard_hits(&mut self) {
        // SAFETY: no test is running.
        unsafe { (&raw mut TRAPS.hit_count).write_volatile(0) };
    }

    /// Whether the latest run reached new code. That code's constants are added to `hints`.
    pub fn take_hits(&mut self, hints: &mut Dictionary) -> Option<News> {
        // SAFETY: the handler counts only entries that it has written.
        let hits: Vec<Addr> = unsafe {
            let count = (&raw const TRAPS.hit_count).read_volatile();
            (0..count).map(|index| Addr(TRAPS.hits[index] as u64)).collect()
        };
        let mut entered_function = false;
        for hit in &hits {
            if let Some(function) = self.unopened.remove(hit) {
                self.open(function);
                entered_function = true;
            }
            if let Some(used) = self.hints.remove(hit) {
                hints.extend(&used);
            }
        }
        (!hits.is_empty()).then_some(News { blocks: hits, entered_function })
    }

    /// Puts the breakpoint back on a block that has had one, to see whether the next run gets there.
    pub fn watch(&mut self, block: Addr) {
        self.set_byte(block, BREAKPOINT);
    }

    /// Whether the latest run reached the watched block, which then does not count as news.
    pub fn unwatch(&mut self, block: Addr) -> bool {
        self.set_byte(block, self.originals[(block.0 - self.text.start.0) as usize]);
        // SAFETY: no test is running, and the handler counts only entries that it has written.
        unsafe {
            let count = (&raw const TRAPS.hit_count).read_volatile();
            let found = (0..count).find(|&index| TRAPS.hits[index] == block.0 as usize);
            if let Some(index) = found {
                TRAPS.hits[index] = TRAPS.hits[count - 1];
                TRAPS.hit_count = count - 1;
            }
            found.is_some()
        }
    }

    fn set_byte(&mut self, block: Addr, byte: u8) {
        assert!(self.originals[(block.0 - self.text.start.0) as usize] != 0);
        // SAFETY: the code is writable, and the handler knows the byte that belongs here.
        unsafe { (block.0 as *mut u8).write_volatile(byte) };
    }

    fn is_code(&self, addr: Addr) -> bool {
        (self.text.start..self.text.end).contains(&addr)
    }

    /// Sets a breakpoint, unless this place has had one. Returns whether it did.
    fn arm(&mut self, addr: Addr) -> bool {
        let original = &mut self.originals[(addr.0 - self.text.start.0) as usize];
        // SAFETY: an instruction starts here, in writable code, and the handler will restore it.
        unsafe {
            let byte = (addr.0 as *const u8).read_volatile();
            let usable = *original == 0 && byte != 0 && byte != BREAKPOINT;
            if usable {
                std::ptr::write_volatile(original, byte);
                (addr.0 as *mut u8).write_volatile(BREAKPOINT);
            }
            usable
        }
    }

    /// Watches for calls to `addr`, if a function starts there.
    fn expect_call(&mut self, addr: Addr) {
        if !self.is_code(addr) || self.originals[(addr.0 - self.text.start.0) as usize] != 0 {
            return;
        }
        let function = self.symbols.own_function_at(addr).filter(|function| function.start == addr);
        if let Some(function) = function.filter(|f| !f.raw.contains("12symx_runtime5hooks"))
            && self.arm(addr)
        {
            self.unopened.insert(addr, function);
        }
    }

    /// The function's instructions, as they were before any breakpoint.
    fn decode(&self, function: Function) -> Vec<Instruction> {
        let offset = (function.start.0 - self.text.start.0) as usize;
        let code = self.text.constant_bytes(function.start).unwrap_or_default();
        let bytes = code.iter().zip(&self.originals[offset..]);
        let bytes = bytes.take((function.end.0 - function.start.0) as usize);
        let bytes: Vec<u8> = bytes.map(|(&now, &was)| if was == 0 { now } else { was }).collect();
        let decoder = Decoder::with_ip(64, &bytes, function.start.0, 0);
        decoder.into_iter().take_while(|instruction| !instruction.is_invalid()).collect()
    }

    fn open(&mut self, function: Function) {
        let instructions = self.decode(function);
        let is_local = |addr: u64| (function.start.0..function.end.0).contains(&addr);
        let mut starts = Vec::new();
        for instruction in &instructions {
            let (flow, target) = (instruction.flow_control(), instruction.near_branch_target());
            if flow == FlowControl::ConditionalBranch && is_local(target) {
                starts.push(target);
            } else if target != 0 && !is_local(target) {
                self.expect_call(Addr(target));
            }
            if !matches!(flow, FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall) {
                starts.push(instruction.next_ip());
            }
        }
        starts.sort_unstable();

        let mut block = function.start;
        for (index, instruction) in instructions.iter().enumerate() {
            let here = Addr(instruction.ip());
            if starts.binary_search(&here.0).is_ok() {
                block = here;
                self.arm(here);
            }
            if let Some(constant) = compared_constant(instruction) {
                self.hints.entry(block).or_default().add_constant(constant);
            }
            if instruction.is_ip_rel_memory_operand() {
                let nearby =
                    &instructions[index.saturating_sub(1)..instructions.len().min(index + 5)];
                self.follow(block, instruction, nearby);
            }
        }
    }

    fn constant(&self, addr: Addr, len: u64) -> Option<&'static [u8]> {
        let region = find_region(&self.regions, addr).filter(|region| !region.executable)?;
        region.constant_bytes(addr)?.get(..len as usize)
    }

    fn word(&self, addr: Addr) -> Option<u64> {
        Some(u64::from_le_bytes(self.constant(addr, 8)?.try_into().ok()?))
    }

    /// The data at `start`, if it looks like rows that are sorted by a character.
    fn character_table(&self, start: Addr) -> Option<&'static [u8]> {
        let region = find_region(&self.regions, start).filter(|region| !region.executable)?;
        let bytes = region.constant_bytes(start).filter(|_| start.0.is_multiple_of(4))?;
        let words = bytes.as_chunks::<4>().0;
        let sorted_words = |row: usize| {
            let keys = || words.iter().step_by(row).map(|&word| u32::from_le_bytes(word));
            let rising =
                keys().zip(keys().skip(1)).take_while(|&(a, b)| a < b && b <= char::MAX.into());
            let rows = rising.count();
            (rows >= MIN_TABLE_ROWS).then_some(rows * row)
        };
        Some(&bytes[..4 * (1..=4).filter_map(sorted_words).max()?])
    }

    /// Looks at what an instruction refers to: a function, a table of them, or a string.
    fn follow(&mut self, block: Addr, instruction: &Instruction, nearby: &[Instruction]) {
        let target = Addr(instruction.ip_rel_memory_address());
        self.expect_call(target);
        let takes_address = instruction.mnemonic() == Mnemonic::Lea;
        for index in 0..if takes_address { VTABLE_WORDS } else { 1 } {
            self.expect_call(Addr(self.word(target.offset(8 * index)).unwrap_or(0)));
        }
        let tables = [Some(target).filter(|_| takes_address), self.word(target).map(Addr)];
        for table in tables.map(|start| self.character_table(start?)).into_iter().flatten() {
            self.hints.entry(block).or_default().add_table(table);
        }
        let mut tokens = Vec::new();
        let (first, second) = (self.word(target), self.word(target.offset(8)));
        if let Some(text) = first.zip(second).and_then(|(at, len)| self.constant(Addr(at), len)) {
            // A `&str` constant, unless it starts a panic's location.
            tokens.extend((!text.ends_with(b".rs")).then_some(text));
        } else if takes_address {
            // A literal's length is loaded next to its address.
            let moves = nearby.iter().filter(|other| other.mnemonic() == Mnemonic::Mov);
            let lens = moves.filter_map(immediate).filter(|&len| len <= MAX_TOKEN as u64);
            tokens.extend(lens.filter_map(|len| self.constant(target, len)));
        } else if first.is_some_and(|word| find_region(&self.regions, Addr(word)).is_none())
            && let Some(bytes) = self.constant(target, instruction.memory_size().size() as u64)
        {
            match *bytes {
                [a, b, c, d] => self.add_constant(block, u32::from_le_bytes([a, b, c, d]).into()),
                [_, _, _, _, _, _, _, _] => self.add_constant(block, first.unwrap_or(0)),
                _ => tokens.push(bytes),
            }
        }
        for token in tokens {
            self.hints.entry(block).or_default().add_token(token);
        }
    }

    fn add_constant(&mut self, block: Addr, constant: u64) {
        self.hints.entry(block).or_default().add_constant(constant);
    }
}

fn immediate(instruction: &Instruction) -> Option<u64> {
    instruction.try_immediate(1).ok().filter(|_| instruction.op_count() == 2)
}

/// A number that an instruction may test the input against. Unoptimized code passes it as an
/// argument, and optimized code adds its negation to check a range.
fn compared_constant(instruction: &Instruction) -> Option<u64> {
    let value = immediate(instruction)?;
    let on_stack_pointer = instruction.op0_kind() == OpKind::Register
        && instruction.op0_register() == iced_x86::Register::RSP;
    match instruction.mnemonic() {
        _ if on_stack_pointer => None,
        Mnemonic::Cmp | Mnemonic::Sub | Mnemonic::Xor => Some(value),
        Mnemonic::Mov if value > 8 => Some(value),
        Mnemonic::Add if (value as i64) < 0 => Some(value.wrapping_neg()),
        _ => None,
    }
}
