//! Rewrites a WebAssembly module and its bindings to compress better, with the same behavior.

use std::{cmp::Reverse, collections::HashMap, fs, path::Path};

use anyhow::Result;
use walrus::{
    LocalId, Module,
    ir::{VisitorMut, dfs_pre_order_mut},
};
use wasmparser::{Parser, Payload};

use crate::function_order::compute_positions;

/// Reorders the functions and locals of the module at `wasm_path`, strips their names, and shortens its
/// imports' names, in the bindings at `bindings_path` too.
pub fn shrink_module(wasm_path: &Path, bindings_path: &Path) -> Result<()> {
    let mut module = Module::from_file(wasm_path)?;
    sort_locals_by_use_count(&mut module);
    let wasm = module.emit_wasm();
    let mut bodies = Vec::new();
    for payload in Parser::new(0).parse_all(&wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            bodies.push(body.as_bytes());
        }
    }
    let positions = compute_positions(&bodies);
    let mut config = walrus::ModuleConfig::new();
    config.generate_name_section(false).generate_producers_section(false);
    config.function_order(move |module, functions| {
        // Ids follow the input's function indices, in which imports come first.
        let import_count = module.funcs.iter().count() - positions.len();
        functions.sort_by_key(|function| positions[function.id().index() - import_count]);
    });
    let mut module = config.parse(&wasm)?;

    // Each of these names ends in a random hash, which does not compress.
    let mut bindings = fs::read_to_string(bindings_path)?;
    let hashed = module.imports.iter_mut().filter(|import| import.name.starts_with("__wbg_"));
    for (index, import) in hashed.enumerate() {
        let short_name = format!("_{index}");
        bindings = bindings.replace(&import.name, &short_name);
        import.name = short_name;
    }
    fs::write(bindings_path, bindings)?;
    module.emit_wasm_file(wasm_path)
}

/// Gives each function's most used locals the lowest indices, so that functions look more alike.
fn sort_locals_by_use_count(module: &mut Module) {
    for (_, function) in module.funcs.iter_local_mut() {
        let entry_block = function.entry_block();
        // Each local's use count, and the rank of its first use.
        let mut uses = HashMap::<LocalId, (usize, usize)>::new();
        let mut count_use = LocalVisitor(|local: &mut LocalId| {
            let rank = uses.len();
            uses.entry(*local).or_insert((0, rank)).0 += 1;
        });
        dfs_pre_order_mut(&mut count_use, function, entry_block);
        let mut locals: Vec<_> =
            uses.into_iter().filter(|(id, _)| !function.args.contains(id)).collect();
        locals.sort_by_key(|&(_, (count, rank))| (Reverse(count), rank));
        // walrus numbers the locals of each type in the order of their creation.
        let create_local = |(id, _)| (id, module.locals.add(module.locals.get(id).ty()));
        let replacements: HashMap<_, _> = locals.into_iter().map(create_local).collect();
        let mut replace = LocalVisitor(|local: &mut LocalId| {
            *local = *replacements.get(local).unwrap_or(local);
        });
        dfs_pre_order_mut(&mut replace, function, entry_block);
    }
}

struct LocalVisitor<F>(F);

impl<F: FnMut(&mut LocalId)> VisitorMut for LocalVisitor<F> {
    fn visit_local_id_mut(&mut self, local: &mut LocalId) {
        self.0(local);
    }
}
