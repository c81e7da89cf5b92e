package testenv

import "testing"

func TestAJobOutlivesARestartOfTheController(t *testing.T) {
	t.Parallel()
	c := Slurm(t, ClusterOptions{})
	id := c.Run("sbatch", "--parsable", "--no-requeue", "--wrap", "sleep 300")
	Eventually(t, "the job runs", func() bool { return c.Job(id).State == "RUNNING" })
	c.StopController()
	if out, err := c.Try("scontrol", "ping"); err == nil {
		t.Errorf("the stopped controller answers: %s", out)
	}
	c.Repair()
	job := c.Job(id)
	if job.State != "RUNNING" {
		t.Fatalf("after the restart: %+v", job)
	}
	c.DownNode(job.Nodes)
	Eventually(t, "the job fails with its node", func() bool { return c.Job(id).State == "NODE_FAIL" })
}
