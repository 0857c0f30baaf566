//! What a web page needs of the feed: CORS, compression, and integers that it will not round.

use flate2::read::GzDecoder;

use super::*;

/// The head, in lower case, and the bytes of the body. HTTP/1.0 keeps the body out of chunks.
fn ask(site: &mut Site, request: &str, headers: &str) -> (String, Vec<u8>) {
    let mut stream = TcpStream::connect(site.listener.local_addr()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n").unwrap();
    let reading = thread::spawn(move || {
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        answer
    });
    while !reading.is_finished() {
        site.step();
    }
    let mut answer = reading.join().unwrap();
    let end_of_head = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let body = answer.split_off(end_of_head + 4);
    (String::from_utf8(answer).unwrap().to_lowercase(), body)
}

/// The origin that the answer to a request from `origin` allows.
fn allowed(site: &mut Site, origin: &str) -> Option<String> {
    let (head, _) = ask(site, "GET /feed", &format!("Origin: {origin}\r\n"));
    let mut lines = head.lines();
    lines.find_map(|line| line.strip_prefix("access-control-allow-origin: ")).map(String::from)
}

#[test]
fn only_the_origins_that_the_game_names_may_read() {
    assert_eq!(allowed(&mut Site::new(config().public()), "https://game.example"), None);

    let origins = ["HTTPS://Game.example:443/", "http://localhost:8080"];
    let mut site = Site::new(config().public().origins(origins).unwrap());
    for origin in ["https://game.example", "http://localhost:8080"] {
        assert_eq!(allowed(&mut site, origin).as_deref(), Some(origin));
    }
    for origin in ["http://game.example", "https://game.example.net", "http://localhost", "null"] {
        assert_eq!(allowed(&mut site, origin), None, "{origin}");
    }

    let mut site = Site::new(config().public().origins(["https://game.example", "*"]).unwrap());
    assert_eq!(allowed(&mut site, "https://other.example").as_deref(), Some("*"));
}

#[test]
fn a_page_may_send_a_token_and_read_a_refusal() {
    let mut site = Site::new(config().origins(["https://game.example"]).unwrap());
    let origin = "Origin: https://game.example\r\n";
    let wish =
        "Access-Control-Request-Method: GET\r\nAccess-Control-Request-Headers: authorization";
    let (head, _) = ask(&mut site, "OPTIONS /feed?limit=5", &format!("{origin}{wish}\r\n"));
    assert!(head.starts_with("http/1.0 200"), "{head}");
    assert!(head.contains("access-control-allow-headers: authorization"), "{head}");
    assert!(head.contains("access-control-allow-origin: https://game.example"), "{head}");

    let (head, _) = ask(&mut site, "GET /feed", origin);
    assert!(head.starts_with("http/1.0 401"), "{head}");
    assert!(head.contains("access-control-allow-origin: https://game.example"), "{head}");
    assert!(head.contains("access-control-expose-headers: retry-after"), "{head}");
}

#[test]
fn an_origin_that_could_never_match_is_an_error() {
    for origin in [
        "",
        "game.example",
        "https://game.example/play",
        "https://*.example",
        "https://a@b.example",
    ] {
        let result = config().origins([origin]);
        assert!(matches!(result, Err(http::Error::BadOrigin(_))), "{origin}");
    }
}

#[test]
fn large_integers_are_strings_only_when_the_reader_asks() {
    let steam = ClientId::new(76_561_198_012_345_677);
    let mut site = Site::new(config().public_as(steam));
    assert_eq!(site.request("GET /feed", "").1["client"], steam.get());
    assert_eq!(site.request("GET /feed?integers=numbers", "").1["client"], steam.get());
    assert_eq!(site.request("GET /feed?integers=strings", "").1["client"], "76561198012345677");
    assert_refused(site.request("GET /feed?integers=yes", ""), 400, "`strings`");
}

#[test]
fn a_page_is_compressed_only_for_a_reader_that_accepts_gzip() {
    let mut site = Site::new(config().public());
    site.game.ships(1000, &Spawn::new());
    let (head, plain) = ask(&mut site, "GET /feed", "");
    assert!(!head.contains("content-encoding"), "{head}");
    let (head, packed) = ask(&mut site, "GET /feed", "Accept-Encoding: br, gzip\r\n");
    assert!(head.contains("content-encoding: gzip"), "{head}");
    assert!(packed.len() * 4 < plain.len(), "{} of {} bytes", packed.len(), plain.len());

    let plain: Value = serde_json::from_slice(&plain).unwrap();
    let unpacked: Value = serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap();
    assert_eq!(unpacked["changes"].as_array().unwrap().len(), 1000);
    assert_eq!(unpacked["changes"], plain["changes"]);
}
