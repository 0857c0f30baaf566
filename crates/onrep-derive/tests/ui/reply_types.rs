use onrep::prelude::*;

struct Receipt;

struct Refusal;

#[derive(Actor, Default)]
struct Shop;

#[onrep::rpcs]
impl Shop {
    #[client(reliable)]
    fn buy(&mut self, _: &mut Context<Self>) -> Receipt {
        Receipt
    }

    #[client(reliable)]
    fn sell(&mut self, cx: &mut Context<Self>) -> Result<u8, Refusal>;
}

fn main() {}
