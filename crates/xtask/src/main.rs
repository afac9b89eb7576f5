//! `cargo xtask web` builds the custom element and the playground into `dist/`. `cargo xtask
//! clippy-web` lints their crates, which compile only for WebAssembly.

mod function_order;
mod shrink;

use std::{env, path::Path};

use anyhow::{Context, Result, bail};
use xshell::{Cmd, Shell, cmd};

const TARGET: &str = "wasm32-unknown-unknown";

/// Rebuilds the standard library optimized for size and without panic messages, which are never
/// displayed.
const MIN_SIZE_FLAGS: [&str; 4] = [
    "--profile=web",
    "-Zbuild-std=std,panic_abort",
    "-Zbuild-std-features=optimize_for_size",
    "--config=target.wasm32-unknown-unknown.rustflags=['-Zunstable-options', '-Cpanic=immediate-abort', '-Zlocation-detail=none']",
];

/// Built separately, to prevent feature unification.
const PACKAGES: [&str; 3] = ["inei-web", "inei-web-codecs", "inei-playground"];

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    match env::args().nth(1).as_deref() {
        Some("web") => build_web(&shell),
        Some("clippy-web") => {
            install_wasm_support(&shell)?;
            PACKAGES.iter().try_for_each(|package| {
                let clippy = create_cargo_command(&shell, "clippy", package);
                Ok(clippy.args(["--", "-D", "warnings"]).run()?)
            })
        }
        _ => bail!("usage: cargo xtask web | clippy-web"),
    }
}

fn build_web(shell: &Shell) -> Result<()> {
    install_wasm_support(shell)?;
    let root = shell.current_dir();
    for package in PACKAGES {
        create_cargo_command(shell, "build", package)
            .args(MIN_SIZE_FLAGS)
            .env("RUSTC_BOOTSTRAP", "1")
            .run()?;
        let (name, generated) = (package.replace('-', "_"), root.join("web/generated"));
        let mut bindings = wasm_bindgen_cli_support::Bindgen::new();
        bindings.input_path(root.join(format!("target/wasm/{TARGET}/web/{name}.wasm")));
        bindings.web(true)?.typescript(true).omit_default_module_path(true).generate(&generated)?;
        let [wasm_path, bindings_path] =
            ["_bg.wasm", ".js"].map(|suffix| generated.join(format!("{name}{suffix}")));
        shrink::shrink_module(&wasm_path, &bindings_path)?;
    }
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let _directory_guard = shell.push_dir("web");
    cmd!(shell, "{npm} ci --no-audit --no-fund")
        .run()
        .context("the web build needs Node.js 26 or later, with npm")?;
    Ok(cmd!(shell, "{npm} run build").run()?)
}

/// Adds the WebAssembly target and the standard library's source to the active toolchain, unless
/// it has them.
fn install_wasm_support(shell: &Shell) -> Result<()> {
    let rustlib = Path::new(&cmd!(shell, "rustc --print sysroot").read()?).join("lib/rustlib");
    for (directory, kind, name) in [(TARGET, "target", TARGET), ("src", "component", "rust-src")] {
        if !rustlib.join(directory).exists() {
            cmd!(shell, "rustup {kind} add {name}")
                .run()
                .with_context(|| format!("the web build needs the Rust {kind} {name}"))?;
        }
    }
    Ok(())
}

fn create_cargo_command<'a>(shell: &'a Shell, subcommand: &str, package: &str) -> Cmd<'a> {
    cmd!(
        shell,
        "cargo {subcommand} --locked -p {package} --target {TARGET} --target-dir target/wasm"
    )
}
