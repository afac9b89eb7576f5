//! Orders a module's functions so that similar code falls within gzip's 32 KiB window.

use std::collections::{HashMap, VecDeque};

/// The length in bytes of the substrings (n-grams) by which functions are compared.
const GRAM_LENGTH: usize = 6;

/// An n-gram that occurs in more functions than this is in nearly every window anyway.
const MAX_GRAM_FREQUENCY: usize = 200;

/// The bytes before a function that count as reachable from all of it.
const WINDOW_BYTES: usize = 28_000;

/// A function's score is divided by its length to this power. Below 1, it favors long matches.
const LENGTH_EXPONENT: f32 = 0.5;

/// Returns the position of each of `bodies`. It greedily appends the function that shares the most
/// n-grams with the window, for its length.
pub fn compute_positions(bodies: &[&[u8]]) -> Vec<usize> {
    let mut gram_users = HashMap::<&[u8], Vec<usize>>::new();
    for (function, body) in bodies.iter().enumerate() {
        for gram in body.windows(GRAM_LENGTH) {
            let users = gram_users.entry(gram).or_default();
            if users.last() != Some(&function) {
                users.push(function);
            }
        }
    }
    let gram_users: Vec<_> = gram_users
        .into_values()
        .filter(|users| (2..MAX_GRAM_FREQUENCY).contains(&users.len()))
        .collect();
    let mut function_grams = vec![Vec::new(); bodies.len()];
    for (gram, users) in gram_users.iter().enumerate() {
        users.iter().for_each(|&function| function_grams[function].push(gram));
    }

    let weights: Vec<_> =
        bodies.iter().map(|body| (body.len() as f32).powf(-LENGTH_EXPONENT)).collect();
    let (mut shared_counts, mut window_counts) = (vec![0; bodies.len()], vec![0; gram_users.len()]);
    // Adds a function to the window if `step` is 1, and removes it if `step` is −1.
    let mut update_window = |shared_counts: &mut [i32], function: usize, step: i32| {
        for &gram in &function_grams[function] {
            let was_present = window_counts[gram] > 0;
            window_counts[gram] += step;
            if was_present != (window_counts[gram] > 0) {
                gram_users[gram].iter().for_each(|&user| shared_counts[user] += step);
            }
        }
    };
    let (mut positions, mut remaining) = (vec![0; bodies.len()], Vec::from_iter(0..bodies.len()));
    let (mut window, mut window_bytes) = (VecDeque::new(), 0);
    for position in 0..bodies.len() {
        let score =
            |index: usize| shared_counts[remaining[index]] as f32 * weights[remaining[index]];
        let best = (0..remaining.len()).max_by(|&a, &b| score(a).total_cmp(&score(b)));
        let function = remaining.remove(best.unwrap_or_default());
        positions[function] = position;
        update_window(&mut shared_counts, function, 1);
        window.push_back(function);
        window_bytes += bodies[function].len();
        while let Some(oldest) =
            window.pop_front_if(|&mut oldest| window_bytes > WINDOW_BYTES && oldest != function)
        {
            update_window(&mut shared_counts, oldest, -1);
            window_bytes -= bodies[oldest].len();
        }
    }
    positions
}
