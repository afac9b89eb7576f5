//! An in-window file dialog, which also works on a bare X server.

use std::{
    fs,
    path::{MAIN_SEPARATOR_STR, Path, PathBuf},
};

use eframe::egui::{self, Id, Key, Modal, RichText, TextEdit, Ui};

use super::format_file_name;

#[derive(Clone, Copy, PartialEq)]
pub enum FileDialogMode {
    Open,
    SaveScene,
    SavePicture,
}

impl FileDialogMode {
    /// Returns the accepted file extensions. The first is appended to a name without one.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Open => inei::formats::EXTENSIONS,
            Self::SaveScene => &["toml"],
            Self::SavePicture => &["png", "jpg", "jpeg", "webp"],
        }
    }

    fn accepts_path(self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| {
            self.extensions().iter().any(|supported| extension.eq_ignore_ascii_case(supported))
        })
    }
}

pub enum DialogResult<T> {
    Pending,
    Confirmed(T),
    Canceled,
}

/// Shows a confirmation dialog. Only a click confirms, so that an accidental key press cannot.
pub fn show_confirmation(
    context: &egui::Context,
    message: &str,
    confirm_label: &str,
) -> DialogResult<()> {
    let modal = Modal::new(Id::unique("confirm")).show(context, |ui| {
        ui.label(message);
        show_buttons(ui, confirm_label)
    });
    if modal.should_close() { DialogResult::Canceled } else { modal.inner }
}

fn show_buttons(ui: &mut Ui, confirm_label: &str) -> DialogResult<()> {
    match ui
        .horizontal(|ui| (ui.button(confirm_label).clicked(), ui.button("Cancel").clicked()))
        .inner
    {
        (true, _) => DialogResult::Confirmed(()),
        (_, true) => DialogResult::Canceled,
        _ => DialogResult::Pending,
    }
}

pub struct FileDialog {
    pub mode: FileDialogMode,
    pub error: String,
    path_text: String,
    /// The listed directory and its entries as `(is_directory, path)`.
    cached_listing: (PathBuf, Vec<(bool, PathBuf)>),
    /// The existing file for which overwrite confirmation is pending.
    pending_overwrite: Option<PathBuf>,
}

impl FileDialog {
    pub fn new(mode: FileDialogMode, current_path: Option<&Path>) -> Self {
        let path_text = match (mode, current_path) {
            (FileDialogMode::Open, Some(path)) => path.with_file_name(""),
            (_, Some(path)) => path.with_extension(mode.extensions()[0]),
            (_, None) => std::env::current_dir().unwrap_or_default().join(""),
        };
        Self {
            mode,
            error: String::new(),
            path_text: path_text.to_string_lossy().into(),
            cached_listing: Default::default(),
            pending_overwrite: None,
        }
    }

    pub fn show(&mut self, context: &egui::Context) -> DialogResult<PathBuf> {
        if let Some(path) = self.pending_overwrite.take() {
            match show_confirmation(
                context,
                &format!("{} already exists.", path.display()),
                "Replace it",
            ) {
                DialogResult::Confirmed(()) => return DialogResult::Confirmed(path),
                DialogResult::Pending => self.pending_overwrite = Some(path),
                DialogResult::Canceled => context.request_repaint(),
            }
            return DialogResult::Pending;
        }
        let modal = Modal::new(Id::unique("file")).show(context, |ui| self.show_contents(ui));
        match modal.inner {
            _ if modal.should_close() => DialogResult::Canceled,
            DialogResult::Confirmed(()) => {
                context.request_repaint();
                self.submit_path()
            }
            DialogResult::Canceled => DialogResult::Canceled,
            DialogResult::Pending => DialogResult::Pending,
        }
    }

    fn show_contents(&mut self, ui: &mut Ui) -> DialogResult<()> {
        let (title, confirm_label) = match self.mode {
            FileDialogMode::Open => ("Open a model or a scene file", "Open"),
            FileDialogMode::SaveScene => ("Save the scene", "Save"),
            FileDialogMode::SavePicture => ("Save the picture", "Save"),
        };
        ui.set_width(480.0_f32.min(ui.ctx().content_rect().width() - 48.0));
        ui.heading(title);
        ui.add(TextEdit::singleline(&mut self.path_text).desired_width(f32::INFINITY))
            .request_focus();
        let is_enter_pressed = ui.input(|input| input.key_pressed(Key::Enter));
        let listing_output = egui::ScrollArea::vertical()
            .min_scrolled_height(220.0)
            .max_height(220.0)
            .auto_shrink(false)
            .show(ui, |ui| self.show_directory_listing(ui));
        if !self.error.is_empty() {
            ui.label(RichText::new(&self.error).color(ui.visuals().error_fg_color));
        }
        let result = show_buttons(ui, confirm_label);
        if is_enter_pressed || listing_output.inner { DialogResult::Confirmed(()) } else { result }
    }

    /// Lists the directory in `path_text`. Returns whether a file was double-clicked.
    fn show_directory_listing(&mut self, ui: &mut Ui) -> bool {
        let (directory, name) = self.path_text.split_at(
            self.path_text
                .rfind(std::path::is_separator)
                .map_or(0, |separator_index| separator_index + 1),
        );
        let (directory, name) = (PathBuf::from(directory), name.to_owned());
        if directory != self.cached_listing.0 {
            let paths = fs::read_dir(directory.join("."))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| directory.join(entry.file_name()));
            let visible = paths.filter(|path| !format_file_name(path).starts_with('.'));
            let mut entries: Vec<_> = visible
                .map(|path| (path.is_dir(), path))
                .filter(|(is_directory, path)| *is_directory || self.mode.accepts_path(path))
                .collect();
            entries.sort_by_key(|(is_directory, path)| {
                (!is_directory, format_file_name(path).to_lowercase())
            });
            self.cached_listing = (directory.clone(), entries);
        }
        let parent_entry = directory.parent().map(|parent| (true, parent, "..".into()));
        let entries =
            self.cached_listing.1.iter().map(|(is_directory, path)| {
                (*is_directory, path.as_path(), format_file_name(path))
            });
        let mut is_file_picked = false;
        for (is_directory, path, label) in parent_entry.into_iter().chain(entries) {
            let row = ui.selectable_label(
                label == name,
                label + if is_directory { MAIN_SEPARATOR_STR } else { "" },
            );
            if row.clicked() {
                let retained_name = if self.mode == FileDialogMode::Open { "" } else { &name };
                self.path_text = if is_directory { path.join(retained_name) } else { path.into() }
                    .to_string_lossy()
                    .into();
            }
            is_file_picked |= row.double_clicked() && !is_directory;
        }
        is_file_picked
    }

    fn submit_path(&mut self) -> DialogResult<PathBuf> {
        let Ok(mut path) = std::path::absolute(&self.path_text) else {
            return DialogResult::Pending;
        };
        if path.is_dir() {
            self.path_text = path.join("").to_string_lossy().into();
            return DialogResult::Pending;
        }
        if self.mode != FileDialogMode::Open && !self.mode.accepts_path(&path) {
            path.add_extension(self.mode.extensions()[0]);
        }
        if self.mode != FileDialogMode::Open && path.exists() {
            self.pending_overwrite = Some(path);
            return DialogResult::Pending;
        }
        DialogResult::Confirmed(path)
    }
}
