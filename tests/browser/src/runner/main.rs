//! Runs a native server against the wasm client in real browsers, by each transport.

mod authority;
mod browser;
mod case;
mod host;
mod launch;
mod relay;
mod scenarios;
mod site;

use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use parking_lot::Mutex;

use self::authority::Authority;
use self::browser::Browser;
use self::case::{Plan, Route, Suite};
use self::launch::Brand;
use self::scenarios::{Needs, SCENARIOS};

/// Runs a native server against the wasm client in real browsers, by each transport.
#[derive(Parser)]
struct Arguments {
    /// The browsers to run, one after the other
    #[arg(required = true)]
    browsers: Vec<Brand>,
    /// Run only this scenario. May be repeated
    #[arg(long, value_name = "SCENARIO", value_parser = scenarios::names())]
    only: Vec<String>,
    /// Run only by this transport
    #[arg(long)]
    transport: Option<Route>,
    /// Keep a page away for 15 seconds in place of a minute
    #[arg(long)]
    quick: bool,
    /// How many of the short scenarios run at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Print the reasons and figures of every scenario
    #[arg(long)]
    verbose: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    // A missing browser is reported before the wait for a build.
    for brand in &arguments.browsers {
        brand.find_program()?;
    }
    let page = onrep_page::build(env!("CARGO_PKG_NAME"), onrep_page::Profile::Quick)?;
    ctrlc::set_handler(case::interrupt_all)?;
    case::capture_panics();
    let suite = Suite {
        page: page.folder().into(),
        absence: Duration::from_secs(if arguments.quick { 15 } else { 60 }),
        authority: Authority::new()?,
    };

    let mut failures = 0;
    for &brand in &arguments.browsers {
        let start = Instant::now();
        let plans = plans(arguments, brand);
        let failed = run_in(brand, &plans, &suite, arguments)?;
        ensure!(!case::is_interrupted(), "interrupted");
        let passed = plans.len() - failed;
        println!("{brand}: {passed} passed, {failed} failed, in {} s", start.elapsed().as_secs());
        failures += failed;
    }
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}

fn plans(arguments: &Arguments, brand: Brand) -> Vec<Plan> {
    let mut plans = Vec::new();
    for scenario in SCENARIOS {
        if !arguments.only.is_empty() && !arguments.only.iter().any(|name| name == scenario.name) {
            continue;
        }
        if scenario.needs == Needs::Freezing && brand != Brand::Chromium {
            println!("skip {brand:8} {}: only Chromium can freeze a tab", scenario.name);
            continue;
        }
        let routes = match scenario.needs {
            Needs::NoServer => vec![None],
            Needs::InsecurePage => vec![Some(Route::WebSocket)],
            _ => vec![Some(Route::WebTransport), Some(Route::WebSocket)],
        };
        for route in routes {
            if arguments.transport.is_none() || arguments.transport == route {
                plans.push(Plan { scenario, route });
            }
        }
    }
    plans
}

/// Returns how many failed.
fn run_in(brand: Brand, plans: &[Plan], suite: &Suite, arguments: &Arguments) -> Result<usize> {
    let failed = AtomicUsize::new(0);
    let run = |plan: &Plan, browser: &Browser| {
        let start = Instant::now();
        let outcome = case::run(plan, suite, browser);
        let seconds = start.elapsed().as_secs_f32();
        let (verdict, text) = match outcome {
            Ok(measured) if arguments.verbose || plan.scenario.has_figures => ("ok", measured),
            Ok(_) => ("ok", String::new()),
            Err(failure) => {
                failed.fetch_add(1, Relaxed);
                ("FAIL", format!("{failure:#}"))
            }
        };
        let text = text.replace('\n', "\n       ");
        println!("{}", format!("{verdict:4} {brand:8} {plan} {seconds:5.1} s  {text}").trim_end());
    };

    // The flags that make a browser trust the test authority also relax its other checks, so
    // those scenarios get a browser of their own.
    let (trusting, plain): (Vec<&Plan>, _) =
        plans.iter().partition(|plan| plan.scenario.needs == Needs::TrustedAuthority);
    for (plans, authority) in [(plain, None), (trusting, Some(&suite.authority))] {
        if plans.is_empty() || case::is_interrupted() {
            continue;
        }
        let browser = Browser::start(brand, authority)?;
        let (long, short): (Vec<&Plan>, _) = plans.iter().partition(|plan| plan.scenario.is_long);
        let queue = Mutex::new(short.into_iter());
        let next = || queue.lock().next().filter(|_| !case::is_interrupted());
        thread::scope(|scope| {
            for plan in long {
                scope.spawn(|| run(plan, &browser));
            }
            for _ in 0..arguments.jobs {
                scope.spawn(|| {
                    while let Some(plan) = next() {
                        run(plan, &browser);
                    }
                });
            }
        });
    }
    Ok(failed.into_inner())
}
