//! Work counters, with which unit tests check complexity without a clock. Other builds omit them.

#[derive(Clone, Copy)]
pub enum Counter {
    /// Insertion sort steps, per-sample tie breaks and sorted keys.
    Steps,
    /// Tie keys computed from vertices.
    TieKeys,
}

#[cfg(test)]
thread_local! {
    /// Indexed by [`Counter`].
    pub static COUNTS: std::cell::RefCell<[usize; 2]> = const { std::cell::RefCell::new([0; 2]) };
}

#[inline(always)]
#[cfg_attr(not(test), expect(unused_variables))]
pub fn record_work(counter: Counter, amount: usize) {
    #[cfg(test)]
    COUNTS.with_borrow_mut(|counts| counts[counter as usize] += amount);
}
