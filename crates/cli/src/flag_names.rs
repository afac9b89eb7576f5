//! Replaces option names in library messages with the corresponding command-line flags.

const FLAGS: [(&str, &str); 7] = [
    ("backend to \"cpu\"", "--backend cpu"),
    ("the `entry` option", "--entry NAME"),
    ("the `environment` option", "--environment FILE"),
    ("the `overwrite` option", "--overwrite"),
    ("the `root` option", "--root DIR"),
    ("the `strict` option", "--strict"),
    ("the `timeout` option", "--timeout"),
];

/// Returns `message` with each option that it names replaced by its flag.
pub fn spell_as_flags(message: String) -> String {
    FLAGS.iter().fold(message, |message, (option, flag)| message.replace(option, flag))
}
