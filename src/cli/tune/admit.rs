//! What the user must hear of a program before a search relies on its runs.

use std::io::{IsTerminal, Read};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use anyhow::{Error, Result, ensure};

use crate::report::search::Progress;
use crate::tune::subject::{Subject, Unfit};

const UNUSED_INPUT: &str = "a search reads its input many times, so it does not pass on its own \
    standard input; name a file with --stdin or a workload's 'stdin', or run it with </dev/null";
/// A pipe that stays open for longer than this may still bring something.
const PATIENCE: Duration = Duration::from_secs(2);

/// Whether somebody has given this process input. Finding out takes a byte of it.
static HAS_INPUT: LazyLock<bool> = LazyLock::new(|| {
    if std::io::stdin().is_terminal() {
        return false;
    }
    let (sender, length) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().read(&mut [0]).unwrap_or(0)));
    length.recv_timeout(PATIENCE) != Ok(0)
});

/// Shows the warnings of the baseline's runs, and refuses input that they wanted and did not get.
pub fn admit(subject: &Subject, progress: &Progress) -> Result<()> {
    let name = &subject.experiment.name;
    ensure!(!(subject.lacks_input() && *HAS_INPUT), "{name} reads standard input: {UNUSED_INPUT}");
    subject.warnings().for_each(|warning| progress.note(&warning));
    Ok(())
}

/// Adds a likely cause to the error of a baseline.
pub fn blame_unused_input(error: Error) -> Error {
    let has_run = error.downcast_ref::<Unfit>().is_some_and(|unfit| unfit.has_run);
    if has_run && *HAS_INPUT { anyhow::anyhow!("{error:#}\nNote: {UNUSED_INPUT}") } else { error }
}
