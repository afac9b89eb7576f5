//! Runs the viewer on an Xvfb server, driven by `xdotool`.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread::sleep,
    time::{Duration, Instant},
};

use image::RgbImage;
use tempfile::TempDir;

/// The viewport size. The viewport is at the screen's top left corner, with the panel to its right.
pub const VIEWPORT_SIZE: [u32; 2] = [480, 640];

const INEI_EXECUTABLE: &str = env!("CARGO_BIN_EXE_inei");

struct ChildGuard(Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

pub struct Desktop {
    window: Option<ChildGuard>,
    _server: ChildGuard,
    display: String,
    directory: TempDir,
    _serial_guard: MutexGuard<'static, ()>,
}

impl Desktop {
    pub fn new() -> Self {
        // Run these tests serially: windows that compete for cores could lag behind the synthesized
        // input.
        static SERIAL_LOCK: Mutex<()> = Mutex::new(());
        let serial_guard = SERIAL_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let directory = TempDir::new().unwrap();
        fs::create_dir(directory.path().join("screen")).unwrap();
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-nocursor",
            "-screen",
            "0",
            "900x700x24",
            "-fbdir",
        ]);
        let server = server
            .arg(directory.path().join("screen"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut server = ChildGuard(server.expect("failed to start Xvfb; ./check installs it"));
        let display_number =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self {
            window: None,
            _server: server,
            display: format!(":{display_number}"),
            directory,
            _serial_guard: serial_guard,
        }
    }

    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn create_command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.directory)
            .env("DISPLAY", &self.display)
            .env_remove("WAYLAND_DISPLAY");
        command.env("WINIT_X11_SCALE_FACTOR", "1").args(arguments.split(' '));
        command
    }

    pub fn launch_viewer(&mut self, arguments: &str) {
        let mut command = self.create_command(
            INEI_EXECUTABLE,
            &format!("view {arguments} --size {}x{} --stats", VIEWPORT_SIZE[0], VIEWPORT_SIZE[1]),
        );
        self.window = Some(ChildGuard(
            command
                .stdout(fs::File::create(self.resolve_path("screen/stats")).unwrap())
                .spawn()
                .unwrap(),
        ));
        // Without a window manager, keyboard focus must be set explicitly.
        self.run_xdotool("search --sync --onlyvisible --name inei windowfocus mousemove 899 699");
    }

    pub fn render(&self, input: &str) -> RgbImage {
        let arguments = format!(
            "render {input} -o screen/rendered.png --size {}x{}",
            VIEWPORT_SIZE[0], VIEWPORT_SIZE[1]
        );
        assert!(self.create_command(INEI_EXECUTABLE, &arguments).status().unwrap().success());
        image::open(self.resolve_path("screen/rendered.png")).unwrap().to_rgb8()
    }

    pub fn run_xdotool(&self, arguments: &str) {
        assert!(
            self.create_command("xdotool", arguments)
                .status()
                .expect("failed to run xdotool; ./check installs it")
                .success()
        );
    }

    /// Drags in several steps, so that the window receives intermediate motion events.
    pub fn drag(&self, button: u8, [x, y]: [u32; 2], [delta_x, delta_y]: [i32; 2]) {
        let step =
            format!(" sleep 0.1 mousemove_relative -- {} {}", delta_x / 4, delta_y / 4).repeat(4);
        self.run_xdotool(&format!("mousemove {x} {y} sleep 0.2 mousedown {button}{step} sleep 0.2 mouseup {button} sleep 0.2 mousemove 899 699"));
    }

    pub fn read_frame_count(&self) -> usize {
        fs::read_to_string(self.resolve_path("screen/stats")).unwrap().lines().count()
    }

    /// Reads the viewport's pixels from Xvfb's XWD framebuffer file.
    pub fn capture_viewport(&self) -> RgbImage {
        let dump = fs::read(self.resolve_path("screen/Xvfb_screen0")).unwrap();
        let read_header_field = |index: usize| u32::from_be_bytes(dump.as_chunks().0[index]);
        let (start, row_bytes) =
            (read_header_field(0) + 12 * read_header_field(19), read_header_field(12));
        RgbImage::from_fn(VIEWPORT_SIZE[0], VIEWPORT_SIZE[1], |x, y| {
            let pixel = &dump[(start + y * row_bytes + x * 4) as usize..];
            [pixel[2], pixel[1], pixel[0]].into()
        })
    }

    #[track_caller]
    pub fn wait_until(&self, description: &str, predicate: impl Fn(&RgbImage) -> bool) -> RgbImage {
        let start = Instant::now();
        loop {
            let picture = self.capture_viewport();
            if predicate(&picture) {
                return picture;
            }
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "timed out waiting until {description}"
            );
            sleep(Duration::from_millis(100));
        }
    }
}
