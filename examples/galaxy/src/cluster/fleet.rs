//! The running servers. It restarts any that it has killed, and tells each where the others are.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::Options;
use super::orders::{Address, Notice, Order, Setup};
use super::process::{Heard, Process};

enum State {
    Down { until: Instant },
    Running(Process),
    Stopping(Process),
    Stopped,
}

struct Member {
    setup: Setup,
    state: State,
    /// Set while it listens.
    address: Option<Address>,
}

pub struct Fleet {
    /// In the order of their numbers, which count from 1.
    members: Vec<Member>,
}

impl Fleet {
    /// The first [`update`](Self::update) starts the servers.
    pub fn new(options: &Options, saves: &[PathBuf]) -> Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot draw a secret: {error}"))?;
        let member = |(number, save): (u32, &PathBuf)| Member {
            setup: Setup {
                number,
                servers: options.servers,
                secret: format!("{:032x}", u128::from_le_bytes(secret)),
                save: save.into(),
                move_interval: Duration::from_millis(options.move_interval),
                tick_rate: options.tick_rate,
            },
            state: State::Down { until: Instant::now() },
            address: None,
        };
        Ok(Self { members: (1..).zip(saves).map(member).collect() })
    }

    pub fn address(&self, number: u32) -> Option<&Address> {
        self.members[number as usize - 1].address.as_ref()
    }

    pub fn is_listening(&self) -> bool {
        self.members.iter().all(|member| member.address.is_some())
    }

    pub fn has_stopped(&self) -> bool {
        self.members.iter().all(|member| matches!(member.state, State::Stopped))
    }

    /// Starts the servers that are due, and gives what all have said. It fails if one has ended unasked.
    pub fn update(&mut self) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        for index in 0..self.members.len() {
            while let Some(notice) = self.members[index].update()? {
                match notice {
                    Notice::Listening(address) => self.introduce(index, address),
                    notice => notices.push(notice),
                }
            }
        }
        Ok(notices)
    }

    fn introduce(&mut self, newcomer: usize, address: Address) {
        let number = self.members[newcomer].setup.number;
        let greeting = Order::Peer { number, address: address.clone() };
        let mut replies = Vec::new();
        for other in &mut self.members {
            if let Some(address) = other.address.clone() {
                other.order(&greeting);
                replies.push(Order::Peer { number: other.setup.number, address });
            }
        }
        for reply in &replies {
            self.members[newcomer].order(reply);
        }
        self.members[newcomer].address = Some(address);
    }

    /// Gives the last things that it said.
    pub fn kill(&mut self, number: u32, downtime: Duration) -> Result<Vec<Notice>> {
        let member = &mut self.members[number as usize - 1];
        member.address = None;
        let down = State::Down { until: Instant::now() + downtime };
        match std::mem::replace(&mut member.state, down) {
            State::Running(process) => process.kill(),
            _ => bail!("server {number} cannot be killed, since it is not running"),
        }
    }

    pub fn drain(&mut self) {
        for member in &mut self.members {
            member.order(&Order::Drain);
        }
    }

    pub fn stop(&mut self) {
        for member in &mut self.members {
            member.order(&Order::Stop);
            member.state = match std::mem::replace(&mut member.state, State::Stopped) {
                State::Running(process) | State::Stopping(process) => State::Stopping(process),
                State::Down { .. } | State::Stopped => State::Stopped,
            };
        }
    }
}

impl Member {
    fn order(&mut self, order: &Order) {
        if let State::Running(process) = &mut self.state {
            process.order(order);
        }
    }

    fn update(&mut self) -> Result<Option<Notice>> {
        let heard = match &mut self.state {
            State::Down { until } if Instant::now() >= *until => {
                self.state = State::Running(Process::start(&self.setup)?);
                Heard::Nothing
            }
            State::Running(process) | State::Stopping(process) => process.listen()?,
            State::Down { .. } | State::Stopped => Heard::Nothing,
        };
        match heard {
            Heard::Nothing => Ok(None),
            Heard::Notice(notice) => Ok(Some(notice)),
            Heard::Exit(status) if status.success() && matches!(self.state, State::Stopping(_)) => {
                self.state = State::Stopped;
                Ok(None)
            }
            Heard::Exit(status) => {
                bail!("server {} ended early ({status}); any reason is above", self.setup.number)
            }
        }
    }
}
