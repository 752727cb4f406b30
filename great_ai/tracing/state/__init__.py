"""Small JSON documents, kept beside the traces, that workers and machines share."""
