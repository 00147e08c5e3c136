"""A folder that `install` puts on sys.path, where `multiprocessing` children find `paddle`."""
