//! Workers under a real Slurm of one node, in a network of its own that has only loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use cortune::tune::store::read_summary;
use cortune::tune::summary::Trial;

use crate::project::Project;
use crate::sshd::wait_until;
use crate::support::{files, output_of};

/// Name lookups fail without an address other than 127.0.0.1. When the input ends, so does the
/// first process of the namespace, and with it all others.
const START: &str = "ip link set lo up && ip address add 127.0.0.2/8 dev lo
mungekey --create --keyfile=key
munged --force --key-file=key --socket=munge --pid-file=munge.pid --seed-file=seed --log-file=log
slurmctld && slurmd -N node
echo started
exec cat";

const CONFIGURATION: &str = "ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=FOLDER/munge
StateSaveLocation=FOLDER/state
SlurmdSpoolDir=FOLDER/spool
SlurmctldPidFile=FOLDER/slurmctld.pid
SlurmdPidFile=FOLDER/slurmd.pid
SlurmctldLogFile=FOLDER/slurmctld.log
SlurmdLogFile=FOLDER/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=node NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
";

struct Cluster {
    files: Project,
    namespace: Child,
}

impl Cluster {
    fn start() -> Self {
        let files = Project::new().with("state/.keep", "").with("spool/.keep", "");
        let folder = files.path("").display().to_string();
        files.write("slurm.conf", CONFIGURATION.replace("FOLDER/", &folder));
        let mut unshare = files.command("unshare --net --pid --fork --mount-proc sh -ec");
        unshare.arg(START).env("SLURM_CONF", files.path("slurm.conf"));
        let mut namespace = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(namespace.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().expect("Slurm does not start").unwrap(), "started");
        let cluster = Self { files, namespace };
        wait_until("the node is up", || cluster.ask("sinfo --noheader --format=%t") == "idle\n");
        cluster
    }

    /// A command in a project's folder that can reach the cluster.
    fn command(&self, project: &Project, line: &str) -> Command {
        let mut command =
            project.command(&format!("nsenter --net --target={} {line}", self.namespace.id()));
        command.env("SLURM_CONF", self.files.path("slurm.conf"));
        command
    }

    fn ask(&self, line: &str) -> String {
        output_of(&mut self.command(&self.files, line)).unwrap_or_else(|error| error.to_string())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        _ = self.namespace.wait();
    }
}

#[test]
#[ignore = "needs root; `make test` runs it"]
fn nodes_build_a_project_from_one_snapshot_and_change_nothing_else() {
    let project = Project::new().with("tree/a.c", crate::project::LOOPS).with("mine", "mine");
    let build = format!("rm '{}' || $CC a.c -static -o a", project.path("mine").display());
    let program = serde_json::json!({"folder": "tree", "build": build, "binary": "a"});
    project.write("e.yaml", format!("program: {program}\nworkers: 1\nslurm: []"));
    let cluster = Cluster::start();
    output_of(&mut cluster.command(&project, "cortune tune e.yaml --evaluations 1")).unwrap();
    assert!(read_summary(&project.path("e.db")).unwrap().verdict.is_some());
    assert_eq!(project.read("mine"), b"mine");
}

#[test]
#[ignore = "needs root; `make test` runs it"]
fn a_search_under_slurm_survives_a_cancelled_job_and_leaves_nothing_when_killed() {
    let search = "name: loops\nprogram: {sources: [loops.c]}\nworkers: 3\n";
    let project = Project::new()
        .with("here.yaml", search)
        .with("there.yaml", format!("{search}slurm: [--partition=all]"))
        .with("tmp/.keep", "");
    let cluster = Cluster::start();
    let start = |evaluations: usize| {
        let line = format!("cortune tune there.yaml --evaluations {evaluations}");
        let mut command = cluster.command(&project, &line);
        command.env("TMPDIR", project.path("tmp")).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().unwrap()
    };
    let trials = |store: &str| {
        let trials = read_summary(&project.path(store)).map(|it| it.trials).unwrap_or_default();
        Vec::from_iter(trials.into_iter().map(|trial| Trial { elapsed: 0.0, ..trial }))
    };
    let jobs =
        |state: &str| cluster.ask(&format!("squeue --noheader --format=%i --states={state}"));
    let is_clean = || {
        jobs("pending,running,completing").is_empty()
            && files(&project.path("tmp"), "cortune*").is_empty()
    };

    // The node has two cores, so the third worker waits until a job is cancelled.
    let mut tuner = start(1000);
    wait_until("the search has begun", || !trials("there.db").is_empty());
    wait_until("one worker waits", || jobs("pending").lines().count() == 1);
    cluster.ask(&format!("scancel {}", jobs("running").lines().next().unwrap()));
    let before = trials("there.db").len();
    wait_until("the search goes on", || trials("there.db").len() > before + 4);
    tuner.kill().unwrap();
    tuner.wait().unwrap();
    wait_until("the killed search has left nothing", is_clean);

    let evaluations = trials("there.db").len() + 2;
    assert!(start(evaluations).wait().unwrap().success());
    wait_until("the finished search has left nothing", is_clean);
    project.run(&format!("cortune tune here.yaml --evaluations {evaluations}"));
    assert_eq!(trials("there.db"), trials("here.db"));
    assert_eq!(project.read("there.best.yaml"), project.read("here.best.yaml"));
}
