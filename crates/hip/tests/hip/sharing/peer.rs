//! Runs the two sides of a test in two processes, which can talk.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use hip::SharedHandle;

use crate::support::alone_with;

const IS_CHILD: &str = "HIP_TEST_IS_CHILD";

/// The line to the other process.
pub(super) struct Peer {
    line: BufReader<UnixStream>,
    child: Option<Child>,
}

/// Runs each function in a process of its own.
#[track_caller]
pub(super) fn pair(parent: impl FnOnce(&mut Peer), child: impl FnOnce(&mut Peer)) {
    pair_with(&[], parent, child);
}

#[track_caller]
pub(super) fn pair_with(
    variables: &[(&str, &str)],
    parent: impl FnOnce(&mut Peer),
    child: impl FnOnce(&mut Peer),
) {
    alone_with(variables, || {
        if std::env::var_os(IS_CHILD).is_some() {
            let socket = std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned();
            return child(&mut Peer::on(socket.unwrap().into(), None));
        }
        let (ours, theirs) = UnixStream::pair().unwrap();
        let started = testkit::command(testkit::current_exe())
            .args([
                std::thread::current().name().unwrap(),
                "--exact",
                "--nocapture",
            ])
            .env(IS_CHILD, "1")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn();
        let mut peer = Peer::on(ours, Some(started.unwrap()));
        parent(&mut peer);
        peer.join();
    });
}

impl Peer {
    fn on(socket: UnixStream, child: Option<Child>) -> Self {
        socket
            .set_read_timeout(Some(Duration::from_secs(120)))
            .unwrap();
        let line = BufReader::new(socket);
        Self { line, child }
    }

    pub(super) fn send(&mut self, handle: SharedHandle) {
        self.line.get_mut().write_all(&handle.to_bytes()).unwrap();
    }

    pub(super) fn receive(&mut self) -> SharedHandle {
        let mut bytes = [0; SharedHandle::SIZE];
        self.line.read_exact(&mut bytes).unwrap();
        SharedHandle::from_bytes(&bytes).unwrap()
    }

    pub(super) fn say(&mut self, word: &str) {
        writeln!(self.line.get_mut(), "{word}").unwrap();
    }

    #[track_caller]
    pub(super) fn hear(&mut self, word: &str) {
        let mut heard = String::new();
        self.line.read_line(&mut heard).unwrap();
        assert_eq!(heard.trim_end(), word);
    }

    pub(super) fn join(&mut self) {
        if let Some(mut child) = self.child.take() {
            assert!(child.wait().unwrap().success(), "the child failed");
        }
    }

    pub(super) fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.kill();
    }
}
