//! Which pages `arena web` lets into its game.

use crate::native::web::origins;

#[test]
fn they_are_those_that_the_address_can_serve() {
    let of = |given: &str, bound: &str| origins(given, bound.parse().unwrap());
    assert_eq!(of("127.0.0.1:0", "127.0.0.1:81"), ["http://127.0.0.1:81", "http://localhost:81"]);
    assert_eq!(of("localhost:81", "[::1]:81"), ["http://[::1]:81", "http://localhost:81"]);
    assert_eq!(of("Den.local:80", "192.0.2.1:80"), ["http://192.0.2.1", "http://den.local"]);
    assert!(of("0.0.0.0:81", "0.0.0.0:81").is_empty());
}
