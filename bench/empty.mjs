// Start-up is measured against this script, which does nothing.
