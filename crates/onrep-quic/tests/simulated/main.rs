//! The QUIC transport on a simulated network, through the transport traits. Rates and delays here
//! are in simulated time, so they do not depend on the machine.

mod admission;
mod browsers;
mod congestion;
mod dialling;
mod outages;
mod rig;
