"""What a policy sees and commands. Each formula here serves training, evaluation and the robot."""
