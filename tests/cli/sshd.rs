//! A private sshd on a loopback port, with throw-away keys, that stands in for a board.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::project::Project;

const SSHD: &str = "/usr/sbin/sshd";
/// sshd needs this when it runs as root, and only its service makes it.
const PRIVILEGE_SEPARATION: &str = "/run/sshd";
const PORTS_TRIED: usize = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Sshd {
    files: Project,
    server: Option<Child>,
    port: u16,
    logins: Arc<AtomicUsize>,
}

impl Sshd {
    pub fn start() -> Self {
        let files = Project::new();
        for key in ["host_key", "user_key"] {
            let mut keygen = files.command("ssh-keygen -q -t ed25519 -f");
            assert!(keygen.args([key, "-N", ""]).status().unwrap().success());
        }
        fs::create_dir(files.path("it's scratch")).unwrap();
        _ = fs::create_dir(PRIVILEGE_SEPARATION);
        let mut sshd = Self { files, server: None, port: 0, logins: Arc::default() };
        // Another test may take a free port before sshd does.
        let is_listening = (0..PORTS_TRIED).any(|_| {
            sshd.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            sshd.listen()
        });
        assert!(is_listening, "sshd does not start");
        sshd.write_client_files();
        sshd
    }

    /// Starts the server, as at first or after [`Self::vanish`].
    pub fn listen(&mut self) -> bool {
        let (folder, port) = (self.files.path("").display().to_string(), self.port);
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey \"{folder}host_key\"\nPidFile none\n\
             AuthorizedKeysFile \"{folder}user_key.pub\"\nStrictModes no\nUsePAM no\n\
             PasswordAuthentication no\nKexAlgorithms curve25519-sha256\nSetEnv \"HOME={folder}\"\n"
        );
        self.files.write("sshd_config", config);
        // Login scripts often print, which must not reach the program's output.
        self.files.write(".bashrc", "echo Welcome\n");
        let mut command = Command::new(SSHD);
        command.args(["-D", "-e", "-f"]).arg(self.files.path("sshd_config"));
        let mut server = command.stderr(Stdio::piped()).spawn().expect("install openssh-server");
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let is_listening = log.any(|line| line.starts_with("Server listening"));
        let logins = Arc::clone(&self.logins);
        thread::spawn(move || {
            for _ in log.filter(|line| line.starts_with("Accepted")) {
                logins.fetch_add(1, Ordering::Relaxed);
            }
        });
        self.server = Some(server);
        is_listening
    }

    fn write_client_files(&self) {
        let (folder, port) = (self.files.path("").display().to_string(), self.port);
        let key = String::from_utf8(self.files.read("host_key.pub")).unwrap();
        self.files.write("known_hosts", format!("[127.0.0.1]:{port} {key}"));
        let config = format!(
            "Host stand-in\nHostName 127.0.0.1\nPort {port}\nIdentityFile \"{folder}user_key\"\n\
             IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile \"{folder}known_hosts\"\n"
        );
        self.files.write("ssh_config", config);
    }

    /// Writes a board file whose programs run under the emulator, and returns its path.
    pub fn board(&self, name: &str) -> PathBuf {
        self.board_with_prefix(name, &[cortune::target::emulator::path().unwrap()])
    }

    pub fn board_with_prefix(&self, name: &str, prefix: &[PathBuf]) -> PathBuf {
        let folder = self.files.path("it's scratch");
        let ssh =
            json!({"host": "stand-in", "config": "ssh_config", "prefix": prefix, "folder": folder});
        self.files.write("board.yaml", format!("name: {name}\nextends: am335x\nssh: {ssh}\n"));
        self.files.path("board.yaml")
    }

    pub fn write_known_hosts(&self, key_file: Option<&str>) {
        let key = key_file.map(|file| String::from_utf8(self.files.read(file)).unwrap());
        let line = key.map(|key| format!("[127.0.0.1]:{} {key}", self.port));
        self.files.write("known_hosts", line.unwrap_or_default());
    }

    pub fn logins(&self) -> usize {
        self.logins.load(Ordering::Relaxed)
    }

    /// The files on the board that match a glob pattern.
    pub fn files(&self, pattern: &str) -> Vec<PathBuf> {
        crate::support::files(&self.files.path("it's scratch"), pattern)
    }

    /// Kills the server and its connections, as a pulled cable would end them.
    pub fn vanish(&mut self) {
        let Some(mut server) = self.server.take() else { return };
        let connections = sshd_descendants(&server.id().to_string());
        server.kill().unwrap();
        for process in connections {
            // SAFETY: the call takes plain numbers.
            unsafe { libc::kill(process.parse().unwrap(), libc::SIGKILL) };
        }
        server.wait().unwrap();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.vanish();
    }
}

fn sshd_descendants(process: &str) -> Vec<String> {
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children"));
    let is_sshd = |child: &&str| {
        fs::read_to_string(format!("/proc/{child}/comm")).is_ok_and(|it| it.starts_with("sshd"))
    };
    let with_descendants = |child: &str| [vec![child.to_owned()], sshd_descendants(child)].concat();
    let children = children.unwrap_or_default();
    children.split_whitespace().filter(is_sshd).flat_map(with_descendants).collect()
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < LONGEST_WAIT, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
