//! A function whose checks are being planned: its code, joined with its debug information.

use super::Operand;
use super::frame::FrameMap;
use super::scan::{Making, Place, Scan, Step, Val};
use crate::expr::Width;
use crate::image::{Described, Function, Handle, Image, Kind, Signature, Type, Variable};
use crate::ir::{Addr, Slot};
use crate::tuning::image::VALUE_DEPTH;
use iced_x86::Mnemonic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub struct Subject {
    pub start: Addr,
    /// Its offsets are those of the frame.
    pub described: Described,
    pub scan: Scan,
    pub frame: Rc<FrameMap>,
    /// The indexes of the instructions that write to each offset.
    stores: FxHashMap<i64, Vec<usize>>,
    /// The indexes of the variables, by their offsets.
    variables: FxHashMap<i64, usize>,
    /// The values that are used as raw pointers.
    raw: FxHashSet<Val>,
}

impl Subject {
    pub fn new(image: &Image, function: Function, handle: &Handle) -> Option<Self> {
        let scan = Scan::of(image, function)?;
        let mut described = handle.describe(scan.prologue.is_realigned())?;
        let base = scan.prologue.offset_of(described.base)?;
        described.variables.iter_mut().for_each(|it| it.offset += base);
        for signature in described.inlined.iter_mut().chain([&mut described.own]) {
            signature.parameters.iter_mut().flat_map(|it| &mut it.1).for_each(|it| *it += base);
        }
        let (mut stores, mut lowest) = (FxHashMap::<_, Vec<_>>::default(), 0);
        for (index, step) in scan.steps.iter().enumerate() {
            if let Some(Place::Local(offset)) = step.place {
                lowest = offset.min(lowest);
                if step.writes_memory {
                    stores.entry(offset).or_default().push(index);
                }
            }
        }
        let lowest = scan.taken.iter().copied().fold(lowest, i64::min);
        let map = |described: &Described, scan: &Scan| {
            let taken = (!scan.is_exposed).then(|| scan.taken.clone());
            let Described { own, variables, .. } = described;
            Rc::new(FrameMap::new(own.name, scan.prologue, variables, lowest, taken))
        };
        let variables = described.variables.iter().enumerate().map(|(at, it)| (it.offset, at));
        let (variables, frame) = (variables.collect(), map(&described, &scan));
        let (start, raw) = (function.start, FxHashSet::default());
        let mut subject = Self { start, described, scan, frame, stores, variables, raw };
        let fields = subject.field_addresses();
        if !fields.is_empty() {
            subject.scan.taken.extend(fields);
            subject.frame = map(&subject.described, &subject.scan);
        }
        subject.raw = subject.values_in(|ty| ty.is_raw_pointer());
        let tested: Vec<Val> = subject.null_tests().map(|it| it.1).collect();
        subject.raw.extend(tested);
        // A reference that is made from a raw pointer is no safer for having been in a variable.
        let is_held = |&load: &Val| {
            subject.is_from_variable(load)
                && subject.sources(load).iter().any(|it| subject.raw.contains(it))
        };
        let loads =
            (0..subject.scan.steps.len()).filter(|_| !subject.raw.is_empty()).map(Val::Made);
        let held: Vec<Val> = loads.filter(is_held).collect();
        subject.raw.extend(held);
        Some(subject)
    }

    /// The offsets that are reached by adding a number to another's address. What std's pointer
    /// arithmetic makes is not among them, as that must stay in its object.
    fn field_addresses(&self) -> Vec<i64> {
        let steps = self.scan.steps.iter().enumerate();
        let own = steps.filter(|(_, step)| {
            matches!(step.making, Making::Sum(..) | Making::Difference(..))
                && self.inlined_at(step.addr()).is_none()
        });
        let field = |(index, step): (usize, &Step)| {
            let offset = self.offset_of(Val::Made(index), VALUE_DEPTH)?;
            let is_end = matches!(step.making, Making::Sum(base, _) if self.end_of_array(base) == Some(offset));
            (!is_end).then_some(offset)
        };
        own.filter_map(field).collect()
    }

    /// Where the array ends whose address this is. That is no address of what follows it.
    fn end_of_array(&self, start: Val) -> Option<i64> {
        let Val::Frame(start) = self.resolve(start) else { return None };
        let array = self.variable(start).filter(|it| matches!(it.ty.kind, Kind::Array(_)))?;
        start.checked_add_unsigned(array.ty.size)
    }

    fn offset_of(&self, value: Val, depth: usize) -> Option<i64> {
        let value = self.resolve(value);
        let inner = |value| self.offset_of(value, depth.checked_sub(1)?);
        match (value, self.scan.making(value)) {
            (Val::Frame(offset), _) => Some(offset),
            (_, Making::Sum(a, Val::Number(b))) => inner(a)?.checked_add(b as i64),
            (_, Making::Difference(a, Val::Number(b))) => inner(a)?.checked_sub(b as i64),
            _ => None,
        }
    }

    /// The inlined call into std that the instruction belongs to.
    pub fn inlined_at(&self, addr: Addr) -> Option<&Signature> {
        self.described.inlined.iter().find(|it| it.code.iter().any(|code| code.contains(&addr)))
    }

    /// The variable that starts at an offset, which may be one of an inlined call.
    pub fn variable(&self, offset: i64) -> Option<&Variable> {
        self.variables.get(&offset).map(|&index| &self.described.variables[index])
    }

    pub fn stores(&self, offset: i64) -> &[usize] {
        self.stores.get(&offset).map_or(&[], Vec::as_slice)
    }

    /// The index of the one instruction that writes to an offset, and what it stores there.
    pub fn only_store(&self, offset: i64) -> Option<(usize, Val)> {
        let &[index] = self.stores(offset) else { return None };
        Some((index, self.resolve(self.scan.steps[index].stored()?)))
    }

    /// Follows loads back to the values that were stored. That needs a slot which one instruction
    /// writes, and which is never read before that. A variable of C's may be, and so may an enum's field.
    pub fn resolve(&self, mut value: Val) -> Val {
        for _ in 0..VALUE_DEPTH {
            let (Val::Made(load), Making::Local(offset)) = (value, self.scan.making(value)) else {
                break;
            };
            let is_private = self.frame.part(offset).is_some_and(|part| {
                !part.is_open && (self.described.is_rust || part.variable.is_none())
            });
            let steps = &self.scan.steps;
            match *self.stores(offset) {
                [store] if is_private && steps[store].size() == steps[load].size() => {
                    let Some(stored) = steps[store].stored() else { break };
                    value = stored;
                }
                _ => break,
            }
        }
        value
    }

    /// The value, or those that were stored in the slot that it is loaded from, if there are several.
    pub fn sources(&self, value: Val) -> Vec<Val> {
        let value = self.resolve(value);
        let Making::Local(offset) = self.scan.making(value) else { return vec![value] };
        let stored = self.stores(offset).iter().filter_map(|&it| self.scan.steps[it].stored());
        stored.map(|it| self.resolve(it)).chain([value]).collect()
    }

    /// The register in which the parameter at this offset is passed.
    pub fn register_of(&self, offset: i64) -> Option<Slot> {
        let value = self.resolve(self.scan.steps[*self.stores(offset).first()?].stored()?);
        let whole = if let Making::Bit(whole) = self.scan.making(value) { whole } else { value };
        if let Val::Entry(register) = self.resolve(whole) { Some(register) } else { None }
    }

    /// The values that are stored in, or loaded from, a variable of such a type.
    pub fn values_in(&self, is_wanted: impl Fn(&Type) -> bool) -> FxHashSet<Val> {
        let held = |(index, step): (usize, &Step)| {
            let Place::Local(offset) = step.place? else { return None };
            self.variable(offset).filter(|it| is_wanted(&it.ty))?;
            let is_load = !step.writes_memory && step.making == Making::Local(offset);
            Some(self.resolve(if is_load { Val::Made(index) } else { step.stored()? }))
        };
        self.scan.steps.iter().enumerate().filter_map(held).collect()
    }

    /// With debug assertions, rustc tests each raw pointer that is dereferenced. Gives the index of
    /// each such test's first instruction, and the pointer.
    pub fn null_tests(&self) -> impl Iterator<Item = (usize, Val)> {
        use Mnemonic::{And, Cmp, Sete, Test, Xor};
        self.scan.steps.windows(5).enumerate().filter_map(|(index, steps)| {
            let [Some(pointer), Some(Val::Number(0))] = steps[0].operands else { return None };
            let is_test =
                steps.iter().map(|it| it.instruction.mnemonic()).eq([Cmp, Sete, And, Xor, Test]);
            (is_test && self.described.is_rust).then(|| (index, self.resolve(pointer)))
        })
    }

    /// Whether the value is a raw pointer, or an offset from one.
    pub fn is_raw(&self, value: Val) -> bool {
        self.has_part(value, &|it| self.raw.contains(&it), VALUE_DEPTH)
    }

    pub fn has_raw_pointers(&self) -> bool {
        !self.raw.is_empty()
    }

    /// Whether the address of something in the frame is used as a raw pointer.
    pub fn lends_frame(&self) -> bool {
        self.raw.iter().any(|it| matches!(it, Val::Frame(_)))
    }

    /// Whether the value is plainly made from an address in this frame.
    pub fn is_in_frame(&self, value: Val) -> bool {
        let is_frame = |it: Val| matches!(it, Val::Frame(_));
        // The compiler's own cursors have no names.
        let is_cursor =
            |it| !self.is_from_variable(it) && self.sources(it).into_iter().any(is_frame);
        self.has_part(value, &is_cursor, VALUE_DEPTH)
    }

    /// Whether the value is loaded from one of the function's own variables.
    fn is_from_variable(&self, value: Val) -> bool {
        let Making::Local(offset) = self.scan.making(value) else { return false };
        self.frame.part(offset).is_some_and(|part| part.variable.is_some())
    }

    fn has_part(&self, value: Val, is_wanted: &dyn Fn(Val) -> bool, depth: usize) -> bool {
        let value = self.resolve(value);
        let has = |part| depth > 0 && self.has_part(part, is_wanted, depth - 1);
        is_wanted(value)
            || match self.scan.making(value) {
                Making::Sum(a, b) => has(a) || has(b),
                Making::Difference(a, _) => has(a),
                _ => false,
            }
    }

    /// The operand for what the frame holds at an offset.
    pub fn stored(&self, offset: i64, width: Width) -> Operand {
        let (base, disp) = self.scan.reach(offset);
        Operand::Stored { base, disp: disp as i32, width }
    }

    /// The operand for an offset's address.
    pub fn address(&self, offset: i64) -> Operand {
        let (base, disp) = self.scan.reach(offset);
        Operand::Address { base: Some(base), index: None, disp }
    }
}
