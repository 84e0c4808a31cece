//! A child that has been started: waiting for it, and reading what it prints.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::process::{Child, ChildStderr, ChildStdout, ExitStatus, Output};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, waitid};

use super::signals;
use super::trace::ChildTrace;
use crate::error::tolerate;

/// A child process. If it has a time limit, dropping it kills its group. Any other runs on.
pub(crate) struct Running {
    child: Child,
    /// The end of its time. A child that has one leads a group to which signals are passed on, until it has ended.
    deadline: Option<Instant>,
    /// Disconnects when the child exits. It is set up by the first wait that has a limit.
    exit: Option<mpsc::Receiver<()>>,
    trace: ChildTrace,
}

impl Running {
    pub(super) fn new(child: Child, deadline: Option<Instant>, trace: ChildTrace) -> Self {
        Self { child, deadline, exit: None, trace }
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    pub(crate) fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.child.stderr.take()
    }

    /// Waits for its end. Past its time limit it is killed with its group, and the error is `TimedOut`.
    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(deadline) = self.deadline
            && !self.exits_by(deadline)?
        {
            return Err(self.time_out());
        }
        self.reap()
    }

    /// Like `wait`, but gives `None` if it is still running after `patience`.
    pub(crate) fn wait_for(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        let until = Instant::now() + patience;
        let is_due = self.deadline.is_some_and(|deadline| deadline <= until);
        if is_due || self.exits_by(until)? { self.wait().map(Some) } else { Ok(None) }
    }

    /// Whether it has ended, without waiting.
    pub(crate) fn has_ended(&mut self) -> bool {
        !matches!(self.wait_for(Duration::ZERO), Ok(None))
    }

    /// Kills it, with its group if it has a time limit, and waits for its end.
    pub(crate) fn kill(&mut self) -> io::Result<()> {
        if self.deadline.is_some() {
            signals::signal_group(Pid::from_child(&self.child), Signal::KILL)?;
        }
        self.child.kill()?;
        self.reap()?;
        Ok(())
    }

    /// Reads what it prints, and waits for it. A server that it leaves behind may keep its streams open for ever.
    pub(super) fn output(mut self) -> io::Result<Output> {
        let mut streams = [Stream::of(self.take_stdout()), Stream::of(self.take_stderr())];
        while streams.iter().any(|stream| stream.pipe.is_some()) {
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(self.time_out());
            }
            read_ready(&mut streams)?;
            if self.child.try_wait()?.is_some() {
                streams.iter_mut().try_for_each(Stream::read_rest)?;
            }
        }
        let [stdout, stderr] = streams.map(|stream| stream.bytes);
        Ok(Output { status: self.wait()?, stdout, stderr })
    }

    /// Whether it exits before that instant. A thread does the waiting, since the system's own call has no limit.
    fn exits_by(&mut self, instant: Instant) -> io::Result<bool> {
        if self.child.try_wait()?.is_some() {
            return Ok(true);
        }
        let exit = match &self.exit {
            Some(exit) => exit,
            None => self.exit.insert(watch_exit(Pid::from_child(&self.child))?),
        };
        let patience = instant.saturating_duration_since(Instant::now());
        Ok(exit.recv_timeout(patience) != Err(mpsc::RecvTimeoutError::Timeout))
    }

    fn time_out(&mut self) -> io::Error {
        self.trace.end("timed out");
        match self.kill() {
            Ok(()) => ErrorKind::TimedOut.into(),
            Err(error) => error,
        }
    }

    fn reap(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait();
        if self.deadline.take().is_some() {
            signals::release(Pid::from_child(&self.child));
        }
        let status = status?;
        self.trace.end(status);
        Ok(status)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.deadline.is_some() {
            tolerate(self.kill(), "kill an abandoned child");
        }
        self.trace.end("left running");
    }
}

/// A channel that disconnects when the child exits. The child is left for its owner to reap.
fn watch_exit(child: Pid) -> io::Result<mpsc::Receiver<()>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        match retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)) {
            // With ECHILD, its owner has reaped it first.
            Ok(_) | Err(Errno::CHILD) => {}
            Err(error) => tracing::debug!(%error, "could not wait for a child"),
        }
        drop(sender);
    })?;
    Ok(receiver)
}

/// One of a child's outputs, and what has been read from it.
struct Stream {
    /// `None` once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Stream {
    fn of(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| File::from(pipe.into())), bytes: Vec::new() }
    }

    /// Reads what is in the pipe now, and closes it.
    fn read_rest(&mut self) -> io::Result<()> {
        let Some(pipe) = self.pipe.take() else { return Ok(()) };
        let waiting = rustix::io::ioctl_fionread(&pipe)?;
        pipe.take(waiting).read_to_end(&mut self.bytes).map(drop)
    }

    fn read_once(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 16 * 1024];
        match pipe.read(&mut buffer)? {
            0 => self.pipe = None,
            count => self.bytes.extend_from_slice(&buffer[..count]),
        }
        Ok(())
    }
}

/// Waits a moment for a stream that can be read, and reads once from each that can.
fn read_ready(streams: &mut [Stream]) -> io::Result<()> {
    const MOMENT: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    match poll(&mut polled, Some(&MOMENT)) {
        Ok(_) => {}
        Err(Errno::INTR) => return Ok(()),
        Err(error) => return Err(error.into()),
    }
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    for (stream, is_ready) in streams.iter_mut().filter(|stream| stream.pipe.is_some()).zip(ready) {
        if is_ready {
            stream.read_once()?;
        }
    }
    Ok(())
}
