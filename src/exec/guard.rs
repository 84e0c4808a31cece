//! Catching a child that is started where none may be.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static GUARDS: Cell<usize> = const { Cell::new(0) };
}

/// A guard under which this thread must start no child. A debug build panics if it does.
///
/// It is for locks that others wait on, since a child can take any time.
#[derive(Debug)]
pub(crate) struct NoChildren {
    /// It counts for one thread, so it must not move to another.
    _not_send: PhantomData<*const ()>,
}

impl NoChildren {
    pub(crate) fn enter() -> Self {
        GUARDS.set(GUARDS.get() + 1);
        Self { _not_send: PhantomData }
    }
}

impl Drop for NoChildren {
    fn drop(&mut self) {
        GUARDS.set(GUARDS.get() - 1);
    }
}

pub(super) fn children_are_allowed() -> bool {
    GUARDS.get() == 0
}
