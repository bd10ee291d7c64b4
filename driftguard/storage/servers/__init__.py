"""Clients for FTP, SFTP and web servers, in place of those of fsspec."""
