//! Requests that wait for the next free one of several workers. A worker that vanishes is started
//! again, and its request goes back to the front.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail};
use rustix::process::{Pid, kill_process};

use super::connection::{Connection, Launch};
use super::guardian::STOP_SIGNAL;
use super::protocol::{Reply, Request};

/// The seconds before each new start of a worker that keeps failing. After the last it counts as
/// lost, though it is still tried now and then.
const PAUSES: [u64; 5] = [0, 1, 2, 4, 8];
const PAUSE_WHEN_LOST: u64 = 30;
/// A request under which this many workers have vanished is not tried again.
const MOST_ATTEMPTS: u32 = 10;

pub struct Queue {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Workers that wait for a job.
    idle: usize,
    /// Workers that are not lost.
    hopeful: usize,
    /// The processes that are starting or working, and so would not notice their input's end.
    busy: HashSet<Pid>,
    last_error: String,
    is_closed: bool,
}

struct Job {
    request: Request,
    executable: Vec<u8>,
    attempts: u32,
    reply: mpsc::Sender<(Reply, Vec<u8>)>,
}

impl Queue {
    /// Starts the workers, and waits until the first is ready.
    pub fn start(launches: Vec<Launch>) -> Result<Self> {
        let shared = Arc::new(Shared::default());
        shared.lock().hopeful = launches.len();
        let attend = |launch| {
            let attendant = Attendant { shared: shared.clone(), launch, failures: None };
            thread::spawn(move || attendant.run())
        };
        let queue = Self { threads: launches.into_iter().map(attend).collect(), shared };
        let state = queue.shared.wait_while(|state| state.idle == 0 && state.hopeful > 0);
        if state.hopeful == 0 {
            bail!("{}", state.last_error);
        }
        drop(state);
        Ok(queue)
    }

    pub fn width(&self) -> usize {
        self.threads.len()
    }

    /// Waits for a worker and for its reply.
    pub fn ask(&self, request: Request, executable: Vec<u8>) -> Result<(Reply, Vec<u8>)> {
        self.ask_with_help(request, executable, None)
    }

    /// The same, while workers that have nothing else to do get `help`.
    pub fn ask_with_help(
        &self,
        request: Request,
        executable: Vec<u8>,
        help: Option<&Request>,
    ) -> Result<(Reply, Vec<u8>)> {
        let (reply, replied) = mpsc::channel();
        let mut state = self.shared.lock();
        if state.hopeful == 0 {
            bail!("{}", state.last_error);
        }
        state.jobs.push_back(Job { request, executable, attempts: 0, reply });
        while let Some(help) = help.filter(|_| state.idle > state.jobs.len()) {
            let (request, reply) = (help.clone(), mpsc::channel().0);
            state.jobs.push_back(Job { request, executable: Vec::new(), attempts: 0, reply });
        }
        drop(state);
        self.shared.changed.notify_all();
        replied.recv().map_err(|_| anyhow!("{}", self.shared.lock().last_error))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.is_closed = true;
        for &process in &state.busy {
            // A busy process has not been reaped, so the number is still its own.
            _ = kill_process(process, STOP_SIGNAL);
        }
        drop(state);
        self.shared.changed.notify_all();
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panics while it holds the queue")
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let state = self.changed.wait_while(self.lock(), condition);
        state.expect("no thread panics while it holds the queue")
    }

    fn next_job(&self) -> Option<Job> {
        self.lock().idle += 1;
        self.changed.notify_all();
        let mut state = self.wait_while(|state| state.jobs.is_empty() && !state.is_closed);
        state.idle -= 1;
        state.jobs.pop_front().filter(|_| !state.is_closed)
    }

    /// Does something with a worker, which is stopped if the queue closes meanwhile.
    fn occupy<T>(
        &self,
        worker: &mut Connection,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.lock();
        if state.is_closed {
            _ = kill_process(worker.process(), STOP_SIGNAL);
        }
        state.busy.insert(worker.process());
        drop(state);
        let result = work(worker);
        self.lock().busy.remove(&worker.process());
        result
    }
}

/// The thread that keeps one worker going.
struct Attendant {
    shared: Arc<Shared>,
    launch: Launch,
    /// Failures since the last reply, or nothing if the worker has never started.
    failures: Option<usize>,
}

impl Attendant {
    fn run(mut self) {
        while let Err(error) = self.serve() {
            let pause = self.note_failure(&error);
            let waited =
                (self.shared.changed)
                    .wait_timeout_while(self.shared.lock(), pause, |state| !state.is_closed);
            if waited.is_ok_and(|(state, _)| state.is_closed) {
                return;
            }
        }
    }

    fn is_lost(&self) -> bool {
        self.failures.is_some_and(|failures| failures > PAUSES.len())
    }

    /// Starts the worker and gives it jobs, until the queue closes.
    fn serve(&mut self) -> Result<()> {
        let mut worker = Connection::start(&self.launch)?;
        self.shared.occupy(&mut worker, |worker| worker.introduce(&self.launch.introduction))?;
        if self.is_lost() {
            self.shared.lock().hopeful += 1;
            self.failures = None;
        }
        self.failures.get_or_insert(0);
        while let Some(mut job) = self.shared.next_job() {
            let exchange = |worker: &mut Connection| worker.exchange(&job.request, &job.executable);
            match self.shared.occupy(&mut worker, exchange) {
                Ok(reply) => _ = job.reply.send(reply),
                Err(error) => {
                    let mut state = self.shared.lock();
                    state.last_error = format!("{error:#}");
                    job.attempts += 1;
                    if job.attempts < MOST_ATTEMPTS {
                        state.jobs.push_front(job);
                    }
                    self.shared.changed.notify_all();
                    return Err(error);
                }
            }
            self.failures = Some(0);
        }
        Ok(())
    }

    /// Returns how long to wait before the next start.
    fn note_failure(&mut self, error: &Error) -> Duration {
        let was_lost = self.is_lost();
        // What has never started is set up wrongly, and waiting will not mend it.
        let earlier = self.failures.unwrap_or(PAUSES.len());
        self.failures = Some(earlier + 1);
        let mut state = self.shared.lock();
        state.last_error = format!("{error:#}");
        if self.is_lost() && !was_lost {
            state.hopeful -= 1;
            if state.hopeful == 0 {
                state.jobs.clear();
            } else if !state.is_closed {
                eprintln!("cortune: warning: {error:#}; trying the other workers");
            }
            self.shared.changed.notify_all();
        }
        Duration::from_secs(PAUSES.get(earlier).copied().unwrap_or(PAUSE_WHEN_LOST))
    }
}
