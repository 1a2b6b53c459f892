//! Workers under a real Slurm of one node, in a network of its own that has only loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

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
