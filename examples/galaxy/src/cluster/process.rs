//! A server's process, from the outside. Dropping one kills it, so no path leaves one running.

use std::io::BufReader;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use anyhow::{Context as _, Result};

use super::orders::{Notice, Order, Setup, write_line};

pub struct Process {
    child: Child,
    notices: Receiver<Notice>,
}

pub enum Heard {
    Nothing,
    Notice(Notice),
    /// All its notices have been taken.
    Exit(ExitStatus),
}

impl Process {
    pub fn start(setup: &Setup) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        let mut child = Command::new(program)
            .arg("cluster-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("cannot start server {}; lower --servers or --players", setup.number)
            })?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, notices) = mpsc::channel();
        let mut process = Self { child, notices };
        std::thread::Builder::new().spawn(move || {
            let lines = serde_json::Deserializer::from_reader(output);
            for notice in lines.into_iter().map_while(Result::ok) {
                _ = sender.send(notice);
            }
        })?;
        process.write(setup);
        Ok(process)
    }

    pub fn order(&mut self, order: &Order) {
        self.write(order);
    }

    fn write(&mut self, message: &impl serde::Serialize) {
        if let Some(input) = &mut self.child.stdin {
            write_line(input, message);
        }
    }

    pub fn listen(&mut self) -> Result<Heard> {
        Ok(match self.notices.try_recv() {
            Ok(notice) => Heard::Notice(notice),
            Err(TryRecvError::Empty) => Heard::Nothing,
            Err(TryRecvError::Disconnected) => {
                self.child.try_wait()?.map_or(Heard::Nothing, Heard::Exit)
            }
        })
    }

    /// With SIGKILL, so it saves nothing and tells nobody. Gives the notices that were still unread.
    pub fn kill(mut self) -> Result<Vec<Notice>> {
        self.child.kill()?;
        self.child.wait()?;
        Ok(self.notices.iter().collect())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
