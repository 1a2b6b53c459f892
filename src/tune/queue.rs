//! Runs jobs on several threads, and hands back their results in the order of submission.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

/// The caller's end of [`with_queue`].
pub struct Queue<Job, Done> {
    jobs: Sender<(usize, Job)>,
    results: Receiver<(usize, thread::Result<Done>)>,
    /// Results that came before their turn.
    early: BTreeMap<usize, Done>,
    submitted: usize,
    taken: usize,
}

impl<Job, Done> Queue<Job, Done> {
    /// Adds a job.
    pub fn submit(&mut self, job: Job) {
        self.jobs.send((self.submitted, job)).expect("the threads outlive the queue");
        self.submitted += 1;
    }

    /// Waits for the oldest job, if there is one.
    pub fn take(&mut self) -> Option<Done> {
        while self.taken < self.submitted && !self.early.contains_key(&self.taken) {
            let (number, result) = self.results.recv().expect("the threads outlive the queue");
            self.early.insert(number, result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        self.early.remove(&self.taken).inspect(|_| self.taken += 1)
    }
}

/// Gives `drive` a queue whose jobs `work` does. Jobs that have not begun when it returns never do.
pub fn with_queue<Job: Send, Done: Send, T>(
    threads: usize,
    work: impl Fn(Job) -> Done + Sync,
    drive: impl FnOnce(&mut Queue<Job, Done>) -> T,
) -> T {
    let (jobs, waiting) = channel::<(usize, Job)>();
    let (finished, results) = channel();
    let (waiting, is_over) = (Mutex::new(waiting), AtomicBool::new(false));
    let next = || waiting.lock().ok()?.recv().ok().filter(|_| !is_over.load(Ordering::Relaxed));
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((number, job)) = next() {
                    _ = finished.send((number, catch_unwind(AssertUnwindSafe(|| work(job)))));
                }
            });
        }
        let mut queue = Queue { jobs, results, early: BTreeMap::new(), submitted: 0, taken: 0 };
        let result = drive(&mut queue);
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

/// Does `work` on all items, and stops at the first error.
pub fn map<Item: Send, Done: Send>(
    threads: usize,
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> anyhow::Result<Done> + Sync,
) -> anyhow::Result<Vec<Done>> {
    with_queue(threads, work, |queue| {
        items.into_iter().for_each(|item| queue.submit(item));
        std::iter::from_fn(|| queue.take()).collect()
    })
}
