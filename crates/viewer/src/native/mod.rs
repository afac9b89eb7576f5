//! The desktop window, which opens files from disk and watches them for changes.

mod application;
mod dialog;
mod error;
mod watcher;

use std::{
    fs,
    io::{Write, stdout},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use eframe::egui::{self, Key, KeyboardShortcut, Modifiers, RichText, Ui, ViewportCommand};
use inei::{
    Error, LoadOptions, Options,
    formats::{Disk, Source},
};

pub use self::error::WindowError;
use self::{
    application::Application,
    dialog::{DialogResult, FileDialog, FileDialogMode, show_confirmation},
    watcher::Watcher,
};
use crate::Viewer;

/// The startup options of a window.
pub struct LaunchOptions {
    /// The model or scene file to open.
    pub path: Option<PathBuf>,
    /// The render options. `size` is the viewport size in points.
    pub options: Options,
    /// The load options.
    pub load_options: LoadOptions,
    /// Whether to print timing for each frame.
    pub print_stats: bool,
}

/// Opens a window and blocks until it is closed.
pub fn run(launch: LaunchOptions) -> Result<(), WindowError> {
    let start_time = Instant::now();
    if let Some(path) = launch.path.as_ref().filter(|path| !path.is_file()) {
        inei::load(path, &launch.load_options)?;
    }
    Application::new(launch, start_time)
        .run(|options, create_app| eframe::run_native("inei", options, create_app))
}

/// An action that would discard unsaved edits.
enum PendingAction {
    Open(PathBuf),
    Close,
}

struct Window {
    viewer: Viewer,
    watcher: Watcher,
    /// The startup time, if frame timing is enabled.
    stats_start_time: Option<Instant>,
    dialog: Option<FileDialog>,
    pending_action: Option<PendingAction>,
    /// The status message of the last save.
    save_status: String,
    title: String,
}

impl Window {
    fn new(
        creation: &eframe::CreationContext,
        launch: &LaunchOptions,
        start_time: Instant,
    ) -> Self {
        let mut viewer = Viewer::new(creation, launch.load_options.clone(), launch.options.clone());
        if let Some(path) = &launch.path {
            open_path(&mut viewer, path);
        }
        Self {
            viewer,
            watcher: Watcher::new(&creation.egui_ctx),
            stats_start_time: launch.print_stats.then_some(start_time),
            dialog: None,
            pending_action: None,
            save_status: String::new(),
            title: String::new(),
        }
    }

    /// Continues in a new window, after `failure` of the last one's device.
    fn reopen(&mut self, creation: &eframe::CreationContext, failure: &str) {
        self.viewer.attach_to_window(creation);
        // The same frame could reset the driver again.
        self.viewer.fall_back_to_cpu(failure);
        self.watcher = Watcher::new(&creation.egui_ctx);
        self.title.clear();
    }

    fn show(&mut self, ui: &mut Ui) {
        let context = &ui.ctx().clone();
        if self.watcher.poll_change(context) {
            self.viewer.session.reload(false);
        }
        if let Some(file) = context.input(|input| input.raw.dropped_files.first().cloned()) {
            self.pending_action = Some(PendingAction::Open(file.path().into()));
        }
        if context.input(|input| input.viewport().close_requested())
            && self.viewer.session.is_edited()
        {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            self.pending_action = Some(PendingAction::Close);
        }
        self.confirm_pending_action(context);
        self.run_dialog(context);

        let previous_frame_count = self.viewer.viewport.frame_count;
        self.viewer
            .show(ui, |ui, viewer| show_header(ui, viewer, &mut self.dialog, &self.save_status));
        self.watcher.set_watched_files(self.viewer.session.get_watched_files());
        self.update_title(context);
        if let (Some(start_time), Ok(time)) =
            (self.stats_start_time, &self.viewer.viewport.last_result)
            && self.viewer.viewport.frame_count != previous_frame_count
        {
            // Wait for the GPU to finish the frame before reporting its time.
            self.viewer.viewport.get_device().inspect(|device| device.wait_until_idle());
            let (elapsed_ms, render_ms) =
                (start_time.elapsed().as_secs_f64() * 1e3, time.as_secs_f64() * 1e3);
            // Ignore write errors: a closed stdout must not crash the window and lose its edits.
            let frame_count = self.viewer.viewport.frame_count;
            _ = writeln!(
                stdout(),
                "picture {frame_count} at {elapsed_ms:.1} ms, drawn in {render_ms:.1} ms"
            );
        }
    }

    fn confirm_pending_action(&mut self, context: &egui::Context) {
        if self.pending_action.is_none() {
            return;
        }
        let message = "The scene has edits that are not saved.";
        let result = if self.viewer.session.is_edited() {
            show_confirmation(context, message, "Discard them")
        } else {
            DialogResult::Confirmed(())
        };
        match (result, self.pending_action.take()) {
            (DialogResult::Pending, pending_action) => self.pending_action = pending_action,
            (DialogResult::Confirmed(()), Some(PendingAction::Open(path))) => {
                open_path(&mut self.viewer, &path)
            }
            (DialogResult::Confirmed(()), _) => {
                self.viewer.session.loaded_scene = None;
                context.send_viewport_cmd(ViewportCommand::Close);
            }
            (DialogResult::Canceled, _) => {}
        }
    }

    fn run_dialog(&mut self, context: &egui::Context) {
        let Some(mut dialog) = self.dialog.take() else { return };
        let path = match dialog.show(context) {
            DialogResult::Pending => return self.dialog = Some(dialog),
            DialogResult::Canceled => return,
            DialogResult::Confirmed(path) => path,
        };
        let result = match dialog.mode {
            FileDialogMode::Open => {
                self.pending_action = Some(PendingAction::Open(path));
                Ok(())
            }
            FileDialogMode::SavePicture => self.save_picture(&path),
            FileDialogMode::SaveScene => self.save_scene(&path),
        };
        context.request_repaint();
        if let Err(error) = result {
            dialog.error = error.to_string();
            self.dialog = Some(dialog);
        }
    }

    fn save_picture(&mut self, path: &Path) -> Result<(), Error> {
        self.viewer.render_snapshot().map_or(Ok(()), |picture| picture?.save(path))?;
        self.save_status = format!("Saved {}.", path.display());
        Ok(())
    }

    fn save_scene(&mut self, path: &Path) -> Result<(), Error> {
        let directory = fs::canonicalize(path.parent().unwrap_or(path))
            .map_err(|source| Error::Write { path: path.into(), source })?;
        let Some((text, flags)) = self.viewer.serialize_scene(&directory) else { return Ok(()) };
        inei::write_atomically(path, |file| file.write_all(text.as_bytes()))?;
        self.save_status =
            format!("Saved {}. To reproduce this image, render it with {flags}.", path.display());
        self.viewer.session.clear_overrides();
        open_path(&mut self.viewer, path);
        Ok(())
    }

    fn update_title(&mut self, context: &egui::Context) {
        let session = &self.viewer.session;
        let edited_suffix = if session.is_edited() { " (edited)" } else { "" };
        let title = session.path().map_or("inei".into(), |path| {
            format!("{}{edited_suffix} - inei", format_file_name(path))
        });
        if title != self.title {
            context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

fn open_path(viewer: &mut Viewer, path: &Path) {
    // Resolve only the parent directory, so that a symbolic link keeps its own name and directory,
    // as on the command line.
    let directory = Disk.locate_folder(path.parent().unwrap_or(path));
    viewer.session.open(Arc::new(Disk), directory.join(path.file_name().unwrap_or_default()));
}

fn format_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, "?")
}

fn show_header(ui: &mut Ui, viewer: &Viewer, dialog: &mut Option<FileDialog>, save_status: &str) {
    let path = viewer.session.path();
    ui.add(
        egui::Label::new(
            RichText::new(path.map_or("inei".into(), format_file_name)).size(18.0).strong(),
        )
        .truncate(),
    );
    let buttons = [
        (FileDialogMode::Open, "Open", Key::O),
        (FileDialogMode::SaveScene, "Save scene", Key::S),
        (FileDialogMode::SavePicture, "Save picture", Key::P),
    ];
    ui.horizontal(|ui| {
        for (mode, label, key) in buttons {
            let (shortcut, is_enabled) = (
                KeyboardShortcut::new(Modifiers::COMMAND, key),
                mode == FileDialogMode::Open || viewer.session.loaded_scene.is_some(),
            );
            let button = ui
                .add_enabled(is_enabled, egui::Button::new(label))
                .on_hover_text(ui.ctx().format_shortcut(&shortcut));
            if button.clicked()
                || is_enabled && ui.input_mut(|input| input.consume_shortcut(&shortcut))
            {
                *dialog = Some(FileDialog::new(mode, path));
                ui.ctx().request_repaint();
            }
        }
    });
    if !save_status.is_empty() {
        ui.label(RichText::new(save_status).small());
    }
}
