"""What is particular to each study. Its protocol is a script in the workspace's training/ folder."""
