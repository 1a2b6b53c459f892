//! Spreads jobs over the machine's cores.

use std::sync::Mutex;
use std::thread;

/// The result of each job. They start in their order.
pub fn in_parallel<T: Sync, R: Send>(jobs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::from_iter(jobs.iter().map(|_| None));
    let pending = Mutex::new(jobs.iter().zip(&mut results));
    let next = || pending.lock().expect("no job panics with the lock").next();
    let serve = || {
        while let Some((job, result)) = next() {
            *result = Some(work(job));
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(serve))));
    results.into_iter().flatten().collect()
}
