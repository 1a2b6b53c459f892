//! The options of every command that starts workers.

use crate::config::experiment::Experiment;

#[derive(clap::Args)]
pub struct Common {
    /// How many candidates to work on at once [default: the experiment's, or one a core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    workers: Option<u16>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl Common {
    /// Puts `-j`, if it was given, in place of the experiment's number of workers.
    pub fn set_workers(&self, experiment: &mut Experiment) {
        experiment.workers = self.workers.map(usize::from).or(experiment.workers);
    }
}
