"""The Recorder, which scores a service's images in the background and writes a spool."""
