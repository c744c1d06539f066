"""One frame from the webcam. The camera runs only while this is open."""

from collections.abc import Callable

from PySide6.QtCore import QCameraPermission, Qt
from PySide6.QtGui import QImage
from PySide6.QtMultimedia import QCamera, QMediaCaptureSession, QMediaDevices, QVideoFrame, QVideoSink
from PySide6.QtWidgets import QApplication, QWidget

from viewfold_app.dialogs.base import Dialog
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.widgets.canvas import Canvas


class CameraDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, take: Callable[[QImage], object]) -> None:
        super().__init__(parent, "Webcam", 560)
        self.canvas, self.sink, self._take = Canvas(session), QVideoSink(self), take
        self.canvas.setMinimumHeight(360)
        self.shoot = parts.button("Use this frame", self._shoot, role="primary")
        self.shoot.setDefault(True)
        self.shoot.setEnabled(False)
        self.fill(self.canvas, buttons=(parts.button("Cancel", self.reject), self.shoot))
        self.sink.videoFrameChanged.connect(self._show)
        self._camera, capture = QCamera(self), QMediaCaptureSession(self)
        capture.setCamera(self._camera)
        capture.setVideoSink(self.sink)
        self._camera.errorOccurred.connect(lambda _, cause: self._say(cause))
        self.finished.connect(self._camera.stop)
        app = QApplication.instance()
        if app and app.checkPermission(QCameraPermission()) == Qt.PermissionStatus.Undetermined:
            app.requestPermission(QCameraPermission(), self, self._start)
        else:
            self._start()

    def _start(self, *_: object) -> None:
        if QMediaDevices.videoInputs():
            self._say("Waiting for the webcam…")
            self._camera.start()
        else:
            self._say("No webcam was found")

    def _say(self, message: str) -> None:
        self.canvas.message = message
        self.canvas.update()

    def _show(self, frame: QVideoFrame) -> None:
        if not (image := frame.toImage()).isNull():
            self.canvas.show_image(image.copy())
            self.shoot.setEnabled(True)

    def _shoot(self) -> None:
        self._take(self.canvas.image)
        self.accept()
