//! A WebTransport session. Each of its readable streams has a task that always waits to read, and
//! all of them end when the session does.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use js_sys::Uint8Array;
use onrep_core::link::Disconnect;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{ReadableStream, ReadableStreamDefaultReader, WritableStreamDefaultWriter as Writer};
use web_wt_sys::{WebTransport, WebTransportHash, WebTransportOptions};

use super::bindings::{describe, get, global, ignore, set};
use super::dispatch;
use crate::fingerprint::Fingerprint;
use crate::mailbox::SessionId;
use crate::web::{Event, Lane};

/// Datagrams that the browser keeps for the page, and for the network. By default Chromium keeps
/// one, and a tick's state comes in a burst.
const DATAGRAM_QUEUE: u32 = 1024;
/// The browser drops a datagram that it could not send within this many milliseconds.
const MAX_DATAGRAM_AGE: u32 = 100;

thread_local! {
/// The last session that a dial gave up on. If it becomes ready and is not taken, its server
/// closes it.
static SET_ASIDE: Cell<Option<Session>> = const { Cell::new(None) };
}

pub struct Session {
    transport: WebTransport,
    url: String,
    pins: Vec<Fingerprint>,
    shared: Rc<Shared>,
}

/// What a session shares with its tasks.
struct Shared {
    /// The connection that its events go to, if any.
    owner: Cell<Option<SessionId>>,
    /// Set before the session is said to be ready.
    writers: OnceCell<Writers>,
    has_ended: Cell<bool>,
}

impl Shared {
    fn report(&self, event: Event<'_>) {
        if let Some(owner) = self.owner.get() {
            dispatch(owner, event);
        }
    }
}

struct Writers {
    datagrams: Writer,
    control: Writer,
    /// In the order of [`Lane::ALL`].
    lanes: [Writer; 3],
}

impl Session {
    /// Takes over the one that was set aside if that will do, and else opens a new one.
    pub fn open(id: SessionId, url: &str, pins: Vec<Fingerprint>) -> Result<Self, String> {
        let will_do = |it: &Self| it.url == url && it.pins == pins && !it.shared.has_ended.get();
        if let Some(session) = SET_ASIDE.take().filter(will_do) {
            session.shared.owner.set(Some(id));
            return Ok(session);
        }
        if global("WebTransport").is_undefined() {
            return Err(if global("isSecureContext").is_falsy() {
                "only a page on https:// or localhost has it".into()
            } else {
                "this browser does not have it".into()
            });
        }
        let options = WebTransportOptions::new();
        if !pins.is_empty() {
            options.set_server_certificate_hashes(pins.iter().map(hash).collect());
        }
        let transport = WebTransport::new_with_options(url, &options);
        let transport = transport.map_err(|error| describe(&error))?;
        let shared = Rc::new(Shared {
            owner: Cell::new(Some(id)),
            writers: OnceCell::new(),
            has_ended: Cell::new(false),
        });
        spawn_local(run(shared.clone(), transport.clone()));
        spawn_local(await_end(shared.clone(), transport.clone()));
        Ok(Self { transport, url: url.to_owned(), pins, shared })
    }

    pub fn is_ready(&self) -> bool {
        self.shared.writers.get().is_some()
    }

    pub fn set_aside(self) {
        self.shared.owner.set(None);
        SET_ASIDE.set(Some(self));
    }

    /// Writes to a lane's stream, or else to the control stream. Credit bounds what the browser holds.
    pub fn write(&self, lane: Option<Lane>, bytes: &[u8]) {
        if let Some(writers) = self.shared.writers.get() {
            write(lane.map_or(&writers.control, |lane| &writers.lanes[lane as usize]), bytes);
        }
    }

    pub fn send_datagram(&self, bytes: &[u8]) {
        let Some(Writers { datagrams, .. }) = self.shared.writers.get() else { return };
        // A stream takes any number of writes, and tells how far behind it is only by this.
        let room = datagrams.desired_size().ok().flatten();
        if room.is_some_and(|room| room > -f64::from(DATAGRAM_QUEUE)) {
            write(datagrams, bytes);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.shared.owner.set(None);
        self.transport.close();
    }
}

fn hash(fingerprint: &Fingerprint) -> WebTransportHash {
    let hash = WebTransportHash::new();
    hash.set_algorithm("sha-256");
    hash.set_value(&fingerprint.0);
    hash
}

/// A write fails only with its session, whose end says why.
fn write(writer: &Writer, bytes: &[u8]) {
    ignore(writer.write_with_chunk(&Uint8Array::from(bytes)));
}

async fn await_end(shared: Rc<Shared>, transport: WebTransport) {
    let event = match JsFuture::from(transport.closed()).await {
        Ok(info) => {
            let text = get(&info, "reason").as_string().unwrap_or_default();
            // The code is the reason's kind plus 1.
            match get(&info, "closeCode").as_f64().and_then(|code| (code as u8).checked_sub(1)) {
                Some(kind) => Event::SessionClosed(Disconnect::from_bytes(
                    &[&[kind], text.as_bytes()].concat(),
                )),
                None => Event::SessionFailed("the session was closed with no reason".into()),
            }
        }
        Err(error) => Event::SessionFailed(describe(&error)),
    };
    shared.has_ended.set(true);
    shared.report(event);
}

/// Opens the page's streams, and then takes the server's. If the session fails meanwhile,
/// [`await_end`] says why.
async fn run(shared: Rc<Shared>, transport: WebTransport) {
    if JsFuture::from(transport.ready()).await.is_err() {
        return;
    }
    let Ok(opened) = open_writers(&transport).await else { return };
    shared.writers.get_or_init(|| opened);
    shared.report(Event::SessionReady);

    let datagrams = transport.datagrams().readable();
    let for_datagrams = shared.clone();
    spawn_local(async move {
        read_all(&datagrams, |chunk| for_datagrams.report(Event::Datagram(&bytes_of(chunk))))
            .await
            .ok();
    });
    let mut number = 0;
    let incoming = transport.incoming_unidirectional_streams();
    let on_stream = |stream: JsValue| {
        number += 1;
        spawn_local(read_stream(shared.clone(), number, stream.unchecked_into()));
    };
    read_all(&incoming, on_stream).await.ok();
}

async fn open_writers(transport: &WebTransport) -> Result<Writers, JsValue> {
    let datagrams = transport.datagrams();
    // The standard has renamed the first two.
    for name in [
        "incomingHighWaterMark",
        "outgoingHighWaterMark",
        "incomingMaxBufferedDatagrams",
        "outgoingMaxBufferedDatagrams",
    ] {
        set(&datagrams, name, DATAGRAM_QUEUE);
    }
    set(&datagrams, "outgoingMaxAge", MAX_DATAGRAM_AGE);
    #[expect(deprecated, reason = "Safari has only the new way, and others only the old")]
    let writable = if datagrams.has_create_writable() {
        datagrams.create_writable()?.into()
    } else {
        datagrams.writable()
    };
    // A browser that has priorities sends the higher one first.
    let open = async |priority| {
        let stream = JsFuture::from(transport.create_unidirectional_stream()).await?;
        set(&stream, "sendOrder", priority);
        Writer::new(&stream)
    };
    Ok(Writers {
        datagrams: writable.get_writer()?,
        control: open(4).await?,
        lanes: [open(3).await?, open(2).await?, open(1).await?],
    })
}

async fn read_stream(shared: Rc<Shared>, number: u64, stream: ReadableStream) {
    let on_chunk = |chunk| shared.report(Event::Stream(number, &bytes_of(chunk)));
    if read_all(&stream, on_chunk).await.is_ok() {
        shared.report(Event::StreamEnd(number));
    }
}

async fn read_all(
    stream: &ReadableStream,
    mut on_chunk: impl FnMut(JsValue),
) -> Result<(), JsValue> {
    let reader = ReadableStreamDefaultReader::new(stream)?;
    loop {
        let result = JsFuture::from(reader.read()).await?;
        let result: web_sys::ReadableStreamReadResult = result.unchecked_into();
        if result.get_done() == Some(true) {
            return Ok(());
        }
        on_chunk(result.get_value());
    }
}

fn bytes_of(chunk: JsValue) -> Vec<u8> {
    chunk.unchecked_into::<Uint8Array>().to_vec()
}
