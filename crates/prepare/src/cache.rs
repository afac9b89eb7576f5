//! A cache whose entries live as long as their source is in use.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use rayon::prelude::*;

/// Values derived from shared immutable sources, keyed by the source's address and a variant.
pub struct Cache<Source, Variant, Value> {
    /// Each entry holds its source, which prevents reuse of the address.
    entries: HashMap<(usize, Variant), (Arc<Source>, Value)>,
}

impl<Source, Variant, Value> Default for Cache<Source, Variant, Value> {
    fn default() -> Self {
        Self { entries: HashMap::new() }
    }
}

impl<Source, Variant, Value> Cache<Source, Variant, Value>
where
    Variant: Copy + Eq + Hash,
{
    /// Evicts entries that are not `required`, and creates the missing ones in parallel.
    pub fn refresh<'a>(
        &mut self,
        required: impl IntoIterator<Item = (&'a Arc<Source>, Variant)>,
        create: impl Fn(&Arc<Source>, Variant) -> Value + Sync,
    ) where
        Source: Send + Sync + 'a,
        Variant: Send,
        Value: Send,
    {
        let missing = self.retain_required(required);
        let created = missing.into_par_iter().map(|(source, variant)| {
            (make_key(source, variant), (Arc::clone(source), create(source, variant)))
        });
        self.entries.par_extend(created);
    }

    /// [`refresh`](Self::refresh) on the calling thread, for values that are not `Send`.
    pub fn refresh_serially<'a>(
        &mut self,
        required: impl IntoIterator<Item = (&'a Arc<Source>, Variant)>,
        create: impl Fn(&Arc<Source>, Variant) -> Value,
    ) where
        Source: 'a,
    {
        for (source, variant) in self.retain_required(required) {
            self.entries
                .insert(make_key(source, variant), (Arc::clone(source), create(source, variant)));
        }
    }

    /// Evicts entries that are not `required`, and returns the required keys that are missing.
    fn retain_required<'a>(
        &mut self,
        required: impl IntoIterator<Item = (&'a Arc<Source>, Variant)>,
    ) -> Vec<(&'a Arc<Source>, Variant)> {
        let mut required: HashMap<_, _> = required
            .into_iter()
            .map(|(source, variant)| (make_key(source, variant), source))
            .collect();
        self.entries.retain(|key, _| required.remove(key).is_some());
        required.into_iter().map(|((_, variant), source)| (source, variant)).collect()
    }

    /// Iterates over the cached values.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.values().map(|(_, value)| value)
    }

    /// Returns the value cached for `source` and `variant`.
    ///
    /// # Panics
    /// If the last refresh did not include that key.
    pub fn get(&self, source: &Arc<Source>, variant: Variant) -> &Value {
        &self.entries[&make_key(source, variant)].1
    }
}

fn make_key<Source, Variant>(source: &Arc<Source>, variant: Variant) -> (usize, Variant) {
    (Arc::as_ptr(source).addr(), variant)
}
