//! Keeps a server's panics from the process's panic hook, which under libFuzzer aborts.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Mutex, Once, PoisonError};

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`. A panic on this thread meanwhile is printed and unwinds, but skips the hook.
pub fn contained<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_CONTAINED.set(self.0);
        }
    }
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(wrap_hook);
    let _restore = Restore(IS_CONTAINED.replace(true));
    work()
}

/// For the threads of a runtime that is only used inside [`contained`].
pub fn contain_on_this_thread() {
    IS_CONTAINED.set(true);
}

fn wrap_hook() {
    let hook = std::panic::take_hook();
    // Shrinking repeats a panic hundreds of times, so each location is printed once.
    let printed = Mutex::new(BTreeSet::new());
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_CONTAINED.get() {
            return hook(panic);
        }
        let location = panic.location().map(ToString::to_string);
        if printed.lock().unwrap_or_else(PoisonError::into_inner).insert(location) {
            eprintln!("{panic}");
        }
    }));
}
