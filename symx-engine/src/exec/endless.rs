//! Proves that an input never ends, by coming back to a state that it has been in.
//!
//! The machine is deterministic, so what has led from a state to the same state will do so for ever.
//! Looking is slow, as it stops after each block. It is done now and then, for a short window.

use super::Run;
use crate::ir::Addr;
use crate::machine::{Fault, Stop};
use crate::outcome::FailureKind;
use crate::world;
use std::collections::BTreeSet;

impl Run<'_> {
    /// Follows the model for about `window` steps. If a state recurs, the machine is left at the
    /// head of its loop. Otherwise the task is as it was.
    pub fn find_cycle(&mut self, window: u64) -> Option<Box<Fault>> {
        let (suspended, info) = (self.m().suspend(), self.info.clone());
        self.m().reuse_new_slots();
        // The first turns may still differ, by where their heap blocks lie.
        let tries = [window / 8, window / 4, window].into_iter().map(|it| self.come_round(it));
        let blocks = tries.map_while(Result::ok).flatten().next();
        if let Some(blocks) = blocks.filter(|_| !world::has_read_time_stamp(&self.exec.m)) {
            let switches = self.info.local.switches();
            self.go_to_head(blocks);
            self.exec.threaded_cycle =
                (self.info.local.switches() != switches).then(|| info.local.elapsed());
            let message = "an endless loop: the program comes back to exactly the same state";
            return Some(Box::new(Fault::new(FailureKind::Hang, message)));
        }
        self.m().resume(suspended);
        self.info = info;
        None
    }

    /// Goes round a cycle of so many blocks, to the first one of its outermost loop that has a line.
    fn go_to_head(&mut self, blocks: usize) {
        let cycle = (0..blocks).map_while(|_| self.step_block().ok().map(|()| self.position()));
        let cycle: BTreeSet<_> = cycle.collect();
        let Some(&first) = cycle.first() else { return };
        let mut outermost = cycle.into_iter().take_while(|&(depth, _)| depth == first.0);
        let head = outermost.find(|&(_, pc)| !self.exec.m.image.locate(pc).is_empty());
        for _ in 0..blocks {
            if self.position() == head.unwrap_or(first) || self.step_block().is_err() {
                return;
            }
        }
    }

    fn position(&self) -> (usize, Addr) {
        (self.exec.m.state.frames.len(), self.exec.m.state.pc)
    }

    /// After how many blocks the present state recurs, if within `steps`. An error is the path's end.
    fn come_round(&mut self, steps: u64) -> Result<Option<usize>, Stop> {
        self.step_block()?;
        let (state, local) = (self.m().fork(), self.info.local.clone());
        let (until, mut blocks) = (self.exec.m.steps + steps, 0);
        while self.exec.m.steps < until {
            self.step_block()?;
            blocks += 1;
            if self.m().is_back_at(&state) && self.info.local.repeats(&local) {
                return Ok(Some(blocks));
            }
        }
        Ok(None)
    }

    /// Runs to the start of a later block.
    fn step_block(&mut self) -> Result<(), Stop> {
        let until = self.exec.m.steps + 1;
        loop {
            match self.resume(until, 0) {
                Stop::Paused | Stop::Watched => {}
                stop => _ = self.follow_model(stop)?,
            }
            if self.exec.m.steps >= until && self.exec.m.state.resume.is_none() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::exec::testing::*;
    use crate::exec::{Ledger, Purpose};
    use crate::outcome::Draw;
    use std::arch::asm;
    use std::cell::Cell;
    use std::sync::atomic::AtomicU64;

    const STATES: u64 = 32;
    const PLACES: u64 = 7;

    /// Steps `x = (factor * x + term) % STATES` from zero until it is `goal`. Between two steps, `x`
    /// is only where `load` and `store` keep it.
    macro_rules! orbit {
        ($factor:expr, $term:expr, $goal:expr, $at:expr, $load:expr, $store:expr) => {
            asm!(
                "xor eax, eax", $store,
                "2:", $load,
                "imul rax, r8", "add rax, r9", "and rax, {mask}", "mov rdx, rax", $store,
                "cmp rdx, r10", "je 3f",
                "xor eax, eax", "xor ecx, ecx", "xor edx, edx", "xor edi, edi", "xor r11d, r11d",
                "jmp 2b", "3:",
                mask = const STATES - 1,
                in("r8") $factor, in("r9") $term, in("r10") $goal, in("rsi") $at,
                out("rax") _, out("rcx") _, out("rdx") _, out("rdi") _, out("r11") _,
                out("r12") _, out("xmm7") _,
            )
        };
    }

    extern "C-unwind" fn orbits() {
        static GLOBAL: AtomicU64 = AtomicU64::new(0);
        thread_local!(static OWN: Cell<u64> = const { Cell::new(0) });
        let [place, factor, term, goal] = [(); 4].map(|()| byte());
        let (mut stack, mut heap) = (0_u64, Box::new(0_u64));
        let memory = [&raw mut stack, &raw mut *heap, GLOBAL.as_ptr(), OWN.with(Cell::as_ptr)];
        // SAFETY: each loop writes only its operands and one word that is ours, and it runs only
        // in the machine.
        unsafe {
            match place {
                4 => orbit!(factor, term, goal, 0, "mov rax, r12", "mov r12, rax"),
                5 => orbit!(factor, term, goal, 0, "movq rax, xmm7", "movq xmm7, rax"),
                6 => orbit!(
                    factor,
                    term,
                    goal,
                    libc::SYS_umask,
                    "mov eax, esi; xor edi, edi; syscall",
                    "mov edi, eax; mov eax, esi; syscall"
                ),
                at => {
                    let at = memory[at as usize % 4];
                    orbit!(factor, term, goal, at, "mov rax, [rsi]", "mov [rsi], rax");
                }
            }
        }
    }

    #[test]
    fn a_loop_is_called_endless_exactly_if_it_is_wherever_it_keeps_its_state() {
        let (mut exec, mut rng) = (executor(orbits, &config()), fastrand::Rng::with_seed(17));
        let mut counts = [[0; 2]; PLACES as usize];
        for place in (0..PLACES).cycle().take(420) {
            let [factor, term, goal] = [(); 3].map(|()| rng.u64(..STATES));
            let orbit = std::iter::successors(Some(0), |x| Some((factor * x + term) % STATES));
            let is_endless = orbit.skip(1).take(STATES as usize).all(|x| x != goal);
            let input = [place, factor, term, goal];
            let mut unused = Ledger::default();
            let tape = input.map(Draw::Int).into();
            let mut run = exec.start_on(tape, Purpose::Confirm, &mut unused);
            // Every block on the way is a starting point, in the loop and before it.
            let mut is_found = false;
            for _ in 0..2000 {
                is_found = run.find_cycle(2000).is_some();
                if is_found || run.step_block().is_err() {
                    break;
                }
            }
            assert_eq!(is_found, is_endless, "{input:?}");
            counts[place as usize][usize::from(is_endless)] += 1;
        }
        assert!(counts.as_flattened().iter().all(|&count| count >= 5), "{counts:?}");
    }
}
