//! Vector clocks.

/// For each thread, the latest of its steps that comes before some point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clock {
    times: Vec<u32>,
    /// Where the latest `SeqCst` fence before that point lies among all `SeqCst` operations.
    pub fence: u32,
}

impl Clock {
    #[inline]
    pub fn get(&self, thread: usize) -> u32 {
        self.times.get(thread).copied().unwrap_or_default()
    }

    pub fn tick(&mut self, thread: usize) {
        self.times.resize(self.times.len().max(thread + 1), 0);
        self.times[thread] += 1;
    }

    pub fn join(&mut self, other: &Self) {
        self.times.resize(self.times.len().max(other.times.len()), 0);
        self.times.iter_mut().zip(&other.times).for_each(|(own, other)| *own = (*own).max(*other));
        self.fence = self.fence.max(other.fence);
    }
}
